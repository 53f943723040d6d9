//! Bytes on their way to a client, with large bodies shared instead of copied.

use std::collections::VecDeque;
use std::io::IoSlice;

use bytes::{Buf, Bytes};
use zookery_wire::Encode;

/// Smaller bodies are cheaper to copy.
pub const SHARE_FROM_BYTES: usize = 8 << 10;
/// An idle connection keeps a buffer no larger than this.
const KEEP_BYTES: usize = 16 << 10;

#[derive(Default)]
pub struct Output {
    own: Vec<u8>,
    /// How much of `own` is sent.
    sent: usize,
    /// Each goes in at its offset in `own`.
    shared: VecDeque<(usize, Bytes)>,
    shared_bytes: usize,
}

/// A place in the output, to measure from or go back to.
#[derive(Clone, Copy)]
pub struct Mark {
    own: usize,
    total: usize,
}

impl Output {
    #[inline]
    pub fn len(&self) -> usize {
        self.own.len() - self.sent + self.shared_bytes
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    #[inline]
    pub fn put(&mut self, value: impl Encode) {
        value.encode(&mut self.own);
    }

    pub fn put_raw(&mut self, bytes: &[u8]) {
        self.own.extend_from_slice(bytes);
    }

    pub fn put_shared(&mut self, bytes: &Bytes) {
        if bytes.len() < SHARE_FROM_BYTES {
            return self.put_raw(bytes);
        }
        self.shared_bytes += bytes.len();
        self.shared.push_back((self.own.len(), bytes.clone()));
    }

    /// Leaves room for a length, which `end_frame` fills in.
    #[inline]
    pub fn begin_frame(&mut self) -> Mark {
        let mark = Mark { own: self.own.len(), total: self.len() };
        self.put(0);
        mark
    }

    /// Returns the frame's length.
    #[inline]
    pub fn end_frame(&mut self, mark: Mark) -> usize {
        let length = self.len() - mark.total - 4;
        self.own[mark.own..][..4].copy_from_slice(&(length as i32).to_be_bytes());
        length
    }

    pub fn abandon_frame(&mut self, mark: Mark) {
        self.own.truncate(mark.own);
        while let Some((_, bytes)) = self.shared.pop_back_if(|(offset, _)| *offset > mark.own) {
            self.shared_bytes -= bytes.len();
        }
    }

    /// Fills `slices` with what comes next, and returns how many it used.
    pub fn gather<'a>(&'a self, slices: &mut [IoSlice<'a>]) -> usize {
        let mut from = self.sent;
        let breaks = self.shared.iter().map(|(offset, bytes)| (*offset, &bytes[..])).chain([(self.own.len(), &[][..])]);
        let parts = breaks.flat_map(|(offset, bytes)| [&self.own[std::mem::replace(&mut from, offset)..offset], bytes]);
        slices
            .iter_mut()
            .zip(parts.filter(|part| !part.is_empty()))
            .map(|(slice, part)| *slice = IoSlice::new(part))
            .count()
    }

    pub fn advance(&mut self, mut count: usize) {
        while let Some((offset, bytes)) = self.shared.front_mut()
            && count > *offset - self.sent
        {
            count -= *offset - self.sent;
            self.sent = *offset;
            let taken = count.min(bytes.len());
            bytes.advance(taken);
            (count, self.shared_bytes) = (count - taken, self.shared_bytes - taken);
            self.shared.pop_front_if(|(_, bytes)| bytes.is_empty());
        }
        self.sent += count;
        if self.is_empty() {
            self.sent = 0;
            self.own.clear();
            if self.own.capacity() > KEEP_BYTES {
                *self = Output::default();
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn frames_come_out_whole_and_in_order_however_writes_are_cut(
            frames in prop::collection::vec((prop::collection::vec(0..3 * SHARE_FROM_BYTES, 0..4), any::<bool>()), 0..6),
            cuts in prop::collection::vec(1..2 * SHARE_FROM_BYTES, 1..5),
        ) {
            let (mut output, mut expected) = (Output::default(), Vec::new());
            for (number, (parts, is_kept)) in frames.iter().enumerate() {
                let parts: Vec<_> = parts.iter().map(|&length| vec![(number + length) as u8; length]).collect();
                let mark = output.begin_frame();
                parts.iter().for_each(|part| output.put_shared(&part.clone().into()));
                if *is_kept {
                    output.end_frame(mark);
                    parts.concat()[..].encode(&mut expected);
                } else {
                    output.abandon_frame(mark);
                }
            }
            let mut received = Vec::new();
            for &cut in cuts.iter().cycle() {
                prop_assert_eq!(output.len(), expected.len() - received.len());
                if output.is_empty() {
                    break;
                }
                let mut slices = [IoSlice::new(&[]); 3];
                let count = output.gather(&mut slices);
                let mut written = slices[..count].iter().map(|slice| &slice[..]).collect::<Vec<_>>().concat();
                written.truncate(cut);
                output.advance(written.len());
                received.extend(written);
            }
            prop_assert!(received == expected);
        }
    }
}
