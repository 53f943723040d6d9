//! The codec against fixed bytes, against itself, and against junk.

mod bad_input;
mod layout;
mod round_trips;
mod strategies;

use zookery_wire::{Malformed, Reader, Request, RequestHeader};

/// A request's frame without its length.
fn payload(request: &Request) -> Vec<u8> {
    let mut frame = Vec::new();
    request.encode_frame(7, &mut frame);
    let payload = frame.split_off(4);
    assert_eq!(frame, (payload.len() as i32).to_be_bytes());
    payload
}

fn decode(payload: &[u8]) -> Result<Request<'_>, Malformed> {
    let mut reader = Reader::new(payload);
    Request::decode(RequestHeader::decode(&mut reader)?.opcode, &mut reader)
}

fn bytes(value: impl zookery_wire::Encode) -> Vec<u8> {
    let mut out = Vec::new();
    value.encode(&mut out);
    out
}
