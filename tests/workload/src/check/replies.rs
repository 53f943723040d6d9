//! Every reply is well formed, and a fault never shows as an error code.

use zookery_wire::ErrorCode;

use super::{Guarantee, Violation};
use crate::history::{Answer, Call, History, Op};

pub fn check(history: &History) -> Result<(), Violation> {
    if !history.garbled.is_empty() {
        return Err(Violation::new(Guarantee::ValidReplies, "a member broke the protocol", &history.garbled));
    }
    match history.calls().find(|placed| has_strange_error(placed.call)) {
        Some(placed) => Err(Violation::new(Guarantee::ValidReplies, "a request got an impossible error", [placed])),
        None => Ok(()),
    }
}

fn has_strange_error(call: &Call) -> bool {
    let possible = match call.op {
        Op::Prepare(_) | Op::Lock => Some(ErrorCode::NodeExists),
        Op::Set { if_version: Some(_), .. } => Some(ErrorCode::BadVersion),
        Op::GetLockOwner => Some(ErrorCode::NoNode),
        _ => None,
    };
    matches!(call.answer(), Some(Answer::Error(code)) if possible.is_none_or(|possible| possible as i32 != *code))
}
