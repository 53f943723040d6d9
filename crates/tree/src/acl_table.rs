//! Each distinct ACL, held once however many nodes use it.

use std::hash::{BuildHasher, RandomState};
use std::sync::Arc;

use hashbrown::HashTable;
use zookery_wire::{Acl, perms};

use crate::slab::{Slab, Slots};

pub type AclId = u32;

#[derive(Clone)]
pub struct SharedAcl {
    pub entries: Arc<[Acl<'static>]>,
    /// What it grants to everyone, so that the usual check is one comparison.
    world_perms: i32,
    hash: u64,
    users: u64,
}

impl SharedAcl {
    #[inline]
    pub fn is_public(&self, perm: i32) -> bool {
        self.world_perms & perm != 0
    }

    /// The entries, unless everyone may read.
    pub fn unless_readable(&self) -> Option<Arc<[Acl<'static>]>> {
        (!self.is_public(perms::READ)).then(|| self.entries.clone())
    }
}

#[derive(Default)]
pub struct AclTable {
    slab: Slab<SharedAcl>,
    index: HashTable<(u64, AclId)>,
    hasher: RandomState,
}

impl AclTable {
    #[inline]
    pub fn get(&self, id: AclId) -> &SharedAcl {
        self.slab.get(id)
    }

    pub fn slots(&self) -> &Slots<SharedAcl> {
        self.slab.slots()
    }

    /// Counts one more user of this ACL, until `release`.
    pub fn acquire(&mut self, entries: &[Acl]) -> AclId {
        let hash = self.hasher.hash_one(entries);
        let id = match self.index.find(hash, |&(_, id)| *self.slab.get(id).entries == *entries) {
            Some(&(_, id)) => id,
            None => {
                let world = entries.iter().filter(|entry| entry.scheme == "world");
                let id = self.slab.insert(SharedAcl {
                    entries: entries.iter().map(Acl::to_static).collect(),
                    world_perms: world.fold(0, |perms, entry| perms | entry.perms),
                    hash,
                    users: 0,
                });
                self.index.insert_unique(hash, (hash, id), |&(hash, _)| hash);
                id
            }
        };
        self.retain(id);
        id
    }

    pub fn retain(&mut self, id: AclId) {
        self.slab.get_mut(id).users += 1;
    }

    pub fn release(&mut self, id: AclId) {
        let acl = self.slab.get_mut(id);
        acl.users -= 1;
        if acl.users == 0 {
            let hash = self.slab.remove(id).hash;
            self.index.find_entry(hash, |&(_, other)| other == id).expect("every ACL is indexed").remove();
        }
    }
}
