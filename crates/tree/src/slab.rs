//! Numbered slots that are cheap to copy: a clone shares every chunk until one side changes it.

use std::sync::Arc;

/// A chunk of nodes then fills 16 KiB, to which the allocator would round it anyway.
const CHUNK_SLOTS: usize = 255;

type Chunk<T> = [Option<T>; CHUNK_SLOTS];

/// The slots alone, as a snapshot needs them.
#[derive(Clone)]
pub struct Slots<T>(Vec<Arc<Chunk<T>>>);

impl<T> Slots<T> {
    #[inline]
    pub fn get(&self, id: u32) -> Option<&T> {
        self.0.get(id as usize / CHUNK_SLOTS)?[id as usize % CHUNK_SLOTS].as_ref()
    }

    /// One more than the highest id that could be in use.
    pub fn end(&self) -> u32 {
        (self.0.len() * CHUNK_SLOTS) as u32
    }

    pub fn iter(&self) -> impl Iterator<Item = (u32, &T)> {
        (0..self.end()).filter_map(|id| Some((id, self.get(id)?)))
    }
}

pub struct Slab<T> {
    slots: Slots<T>,
    /// Reused last in, first out, so undoing a removal gives the same id back.
    free: Vec<u32>,
    next_unused: u32,
}

impl<T> Default for Slab<T> {
    fn default() -> Self {
        Slab { slots: Slots(Vec::new()), free: Vec::new(), next_unused: 0 }
    }
}

impl<T: Clone> Slab<T> {
    pub fn slots(&self) -> &Slots<T> {
        &self.slots
    }

    pub fn len(&self) -> usize {
        self.next_unused as usize - self.free.len()
    }

    #[inline]
    pub fn get(&self, id: u32) -> &T {
        self.slots.get(id).expect("the slot is in use")
    }

    #[inline]
    pub fn get_mut(&mut self, id: u32) -> &mut T {
        self.slot_mut(id).as_mut().expect("the slot is in use")
    }

    pub fn insert(&mut self, value: T) -> u32 {
        let id = self.free.pop().unwrap_or_else(|| {
            self.next_unused += 1;
            self.next_unused - 1
        });
        if id == self.slots.end() {
            self.slots.0.push(Arc::new([const { None }; CHUNK_SLOTS]));
        }
        *self.slot_mut(id) = Some(value);
        id
    }

    pub fn remove(&mut self, id: u32) -> T {
        self.free.push(id);
        self.slot_mut(id).take().expect("the slot is in use")
    }

    #[inline]
    fn slot_mut(&mut self, id: u32) -> &mut Option<T> {
        &mut Arc::make_mut(&mut self.slots.0[id as usize / CHUNK_SLOTS])[id as usize % CHUNK_SLOTS]
    }
}
