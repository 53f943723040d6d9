//! The identities that a connection proves.

use std::borrow::Cow;

use base64::prelude::{BASE64_STANDARD, Engine};
use ring::digest::{SHA1_FOR_LEGACY_USE_ONLY, digest};
use subtle::ConstantTimeEq;
use zookery_config::Config;
use zookery_tree::Identity;

use crate::connection::State;
use crate::limits;

/// A wrong password is no error: it proves an identity that no ACL names. The error says what else is wrong.
pub fn authenticate(config: &Config, state: &mut State, scheme: &str, credential: &[u8]) -> Result<(), String> {
    match scheme {
        "ip" => Ok(()),
        "digest" => add_digest(config, state, &String::from_utf8_lossy(credential)),
        // A client that swapped its arguments would have a password here, so the name is not logged.
        _ => Err("its scheme is neither digest nor ip".into()),
    }
}

fn add_digest(config: &Config, state: &mut State, credential: &str) -> Result<(), String> {
    let user = credential.split_once(':').map_or(credential, |(user, _)| user);
    if user.len() > limits::USER_NAME_BYTES {
        return Err(format!("its user name is longer than {} bytes", limits::USER_NAME_BYTES));
    }
    let id = format!("{user}:{}", BASE64_STANDARD.encode(digest(&SHA1_FOR_LEGACY_USE_ONLY, credential.as_bytes())));
    if config.super_digest.as_ref().is_some_and(|secret| secret.expose().as_bytes().ct_eq(id.as_bytes()).into()) {
        (state.is_super, state.caller.unchecked) = (true, true);
    }
    let identity = Identity { scheme: "digest".into(), id: id.into() };
    let identities = &mut state.caller.identities;
    if !identities.contains(&identity) {
        if identities.len() == limits::IDENTITIES {
            return Err(format!("it has {} identities already", limits::IDENTITIES));
        }
        identities.push(identity);
    }
    Ok(())
}

/// Each identity's scheme and user, without its proof.
pub fn names(state: &State) -> Vec<(Cow<'static, str>, Cow<'static, str>)> {
    let mut names = vec![("ip".into(), state.caller.address.to_string().into())];
    for Identity { scheme, id } in &state.caller.identities {
        names.push((scheme.clone(), id.split(':').next().unwrap_or_default().to_owned().into()));
    }
    names.extend(state.is_super.then(|| ("super".into(), "".into())));
    names
}
