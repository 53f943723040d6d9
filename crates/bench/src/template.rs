//! Requests that are encoded once, with holes for the parts that differ from one to the next.

use zookery_wire::{Encode, Request};

const HOLE_BYTES: usize = 8;

/// Stands in a request for a part that is filled in later. Each is a control character, which no real path holds.
#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(u8)]
pub(crate) enum Hole {
    /// The key's number.
    Key = 1,
    /// The number after the previous one, for the later steps of a multi.
    NextKey,
    /// The number of the key's parent.
    Parent,
    /// A whole value.
    Value,
}

impl Hole {
    pub fn marker(self) -> String {
        char::from(self as u8).to_string().repeat(HOLE_BYTES)
    }

    fn at_start_of(bytes: &[u8]) -> Option<Hole> {
        [Hole::Key, Hole::NextKey, Hole::Parent, Hole::Value]
            .into_iter()
            .find(|&hole| bytes.starts_with(&[hole as u8; HOLE_BYTES]))
    }
}

/// What the holes are filled from.
pub(crate) struct Filling {
    keys: u32,
    parents: u32,
    value_bytes: usize,
    /// Values are windows on this, so that a batch of them does not compress either.
    noise: Vec<u8>,
}

impl Filling {
    pub fn new(keys: u32, parents: u32, value_bytes: usize) -> Self {
        let mut noise = vec![0; (1 << 20) + 8 * value_bytes];
        rand::fill(&mut noise[..]);
        Filling { keys, parents, value_bytes, noise }
    }

    /// Where one of `count` writers should start in the noise, to keep clear of the others.
    pub fn cursor(&self, index: u32, count: u32) -> usize {
        self.noise.len() / count as usize * index as usize
    }

    #[inline]
    fn next_value(&self, cursor: &mut usize) -> &[u8] {
        let start = if *cursor + self.value_bytes > self.noise.len() { 0 } else { *cursor };
        *cursor = start + self.value_bytes;
        &self.noise[start..*cursor]
    }
}

pub(crate) struct Template {
    /// Each hole, after the fixed bytes that lead up to it.
    pieces: Vec<(Vec<u8>, Hole)>,
    tail: Vec<u8>,
}

impl Template {
    pub fn new(request: &Request) -> Self {
        let mut frame = Vec::new();
        request.encode_frame(0, &mut frame);
        let (mut pieces, mut fixed, mut rest) = (Vec::new(), Vec::new(), &frame[..]);
        while let Some(&byte) = rest.first() {
            let Some(hole) = Hole::at_start_of(rest) else {
                fixed.push(byte);
                rest = &rest[1..];
                continue;
            };
            if hole == Hole::Value {
                // That was the length of the marker.
                fixed.truncate(fixed.len() - 4);
            }
            pieces.push((std::mem::take(&mut fixed), hole));
            rest = &rest[HOLE_BYTES..];
        }
        Template { pieces, tail: fixed }
    }

    /// Appends one frame, writing each byte of its body once.
    #[inline]
    pub fn stamp(&self, xid: i32, mut key: u32, filling: &Filling, cursor: &mut usize, out: &mut Vec<u8>) {
        let start = out.len();
        for (fixed, hole) in &self.pieces {
            out.extend_from_slice(fixed);
            match hole {
                Hole::Key => out.extend_from_slice(&hex(key)),
                Hole::NextKey => {
                    key = (key + 1) % filling.keys;
                    out.extend_from_slice(&hex(key));
                }
                Hole::Parent => out.extend_from_slice(&hex(key % filling.parents)),
                Hole::Value => filling.next_value(cursor).encode(out),
            }
        }
        out.extend_from_slice(&self.tail);
        let length = (out.len() - start - 4) as u32;
        out[start..start + 4].copy_from_slice(&length.to_be_bytes());
        out[start + 4..start + 8].copy_from_slice(&xid.to_be_bytes());
    }
}

/// Of fixed width, so that the lengths in a template hold for every key.
#[inline]
fn hex(number: u32) -> [u8; HOLE_BYTES] {
    std::array::from_fn(|digit| b"0123456789abcdef"[(number >> (28 - 4 * digit)) as usize & 15])
}

#[cfg(test)]
mod tests {
    use zookery_wire::Op;

    use super::*;

    fn set(path: String, data: &[u8]) -> Op<'_> {
        Op::SetData { path: path.into(), data: Some(data), version: -1 }
    }

    #[test]
    fn a_stamped_frame_is_what_the_codec_would_write() {
        let [key, next, parent, value] = [Hole::Key, Hole::NextKey, Hole::Parent, Hole::Value].map(Hole::marker);
        let steps = vec![set(format!("/{parent}/{key}"), value.as_bytes()), set(format!("/{next}"), value.as_bytes())];
        let template = Template::new(&Request::Multi(steps));
        for size in [0, 1, 100, 70_000] {
            let filling = Filling::new(256, 10, size);
            let (mut stamped, mut encoded) = (vec![9], vec![9]);
            template.stamp(7, 255, &filling, &mut 0, &mut stamped);
            let (first, second) = filling.noise[..2 * size].split_at(size);
            let steps = vec![set("/00000005/000000ff".into(), first), set("/00000000".into(), second)];
            Request::Multi(steps).encode_frame(7, &mut encoded);
            assert_eq!(stamped, encoded);
        }
    }
}
