//! Mutual TLS from one shared secret, with no certificates to manage.
//!
//! Every member derives the same Ed25519 key from the secret, and accepts only a peer that signs with it
//! (RFC 7250, raw public keys).

use std::io;
use std::net::SocketAddr;
use std::sync::Arc;

use futures_util::stream::BoxStream;
use ring::hkdf;
use rustls::client::AlwaysResolvesClientRawPublicKeys;
use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::crypto::{CryptoProvider, verify_tls13_signature_with_raw_key};
use rustls::pki_types::{CertificateDer, PrivatePkcs8KeyDer, ServerName, SubjectPublicKeyInfoDer, UnixTime};
use rustls::server::AlwaysResolvesServerRawPublicKeys;
use rustls::server::danger::{ClientCertVerified, ClientCertVerifier};
use rustls::sign::CertifiedKey;
use rustls::{CertificateError, DigitallySignedStruct, DistinguishedName, Error, SignatureScheme};
use tokio_rustls::{TlsAcceptor, TlsConnector};

use crate::network::screen;
use crate::{Link, Network};

/// What precedes the seed in an Ed25519 private key (RFC 8410).
const PKCS8_PREFIX: [u8; 16] = [0x30, 0x2e, 2, 1, 0, 0x30, 5, 6, 3, 0x2b, 0x65, 0x70, 4, 0x22, 4, 0x20];

pub struct SharedSecretTls {
    plain: Arc<dyn Network>,
    connector: TlsConnector,
    acceptor: TlsAcceptor,
}

impl SharedSecretTls {
    pub fn new(plain: Arc<dyn Network>, secret: &str) -> Result<Self, Error> {
        #[allow(deprecated, reason = "it has no post-quantum key exchange, but builds with a C compiler alone")]
        let provider = Arc::new(rustls::crypto::ring::default_provider());
        let key = provider.key_provider.load_private_key(derive_key(secret).into())?;
        let public = key.public_key().expect("an Ed25519 key has a public half").into_owned();
        let identity = Arc::new(CertifiedKey::new(vec![public.to_vec().into()], key));
        let verifier = Arc::new(SameKey { public, provider: provider.clone() });

        let client = rustls::ClientConfig::builder_with_provider(provider.clone())
            .with_protocol_versions(&[&rustls::version::TLS13])?
            .dangerous()
            .with_custom_certificate_verifier(verifier.clone())
            .with_client_cert_resolver(Arc::new(AlwaysResolvesClientRawPublicKeys::new(identity.clone())));
        let mut server = rustls::ServerConfig::builder_with_provider(provider)
            .with_protocol_versions(&[&rustls::version::TLS13])?
            .with_client_cert_verifier(verifier)
            .with_cert_resolver(Arc::new(AlwaysResolvesServerRawPublicKeys::new(identity)));
        server.send_tls13_tickets = 0;
        Ok(SharedSecretTls { plain, connector: Arc::new(client).into(), acceptor: Arc::new(server).into() })
    }
}

#[tonic::async_trait]
impl Network for SharedSecretTls {
    async fn dial(&self, address: &str) -> io::Result<Link> {
        let name = ServerName::try_from("zookery").expect("it is a valid name");
        Ok(Box::new(self.connector.connect(name, self.plain.dial(address).await?).await.map_err(explain)?))
    }

    async fn listen(&self, address: &str) -> io::Result<BoxStream<'static, (Link, SocketAddr)>> {
        let acceptor = self.acceptor.clone();
        Ok(screen(self.plain.listen(address).await?, move |link| {
            let handshake = acceptor.accept(link);
            async { Ok(Box::new(handshake.await.map_err(explain)?) as Link) }
        }))
    }
}

fn explain(error: io::Error) -> io::Error {
    match error.kind() {
        io::ErrorKind::InvalidData => io::Error::other(format!("it does not have the same ZOOKERY_SECRET ({error})")),
        _ => error,
    }
}

fn derive_key(secret: &str) -> PrivatePkcs8KeyDer<'static> {
    let mut seed = [0; 32];
    let material = hkdf::Salt::new(hkdf::HKDF_SHA256, b"zookery").extract(secret.as_bytes());
    let expanded = material.expand(&[b"peer key 1"], hkdf::HKDF_SHA256);
    expanded.and_then(|key| key.fill(&mut seed)).expect("SHA-256 gives 32 bytes");
    [&PKCS8_PREFIX[..], &seed].concat().into()
}

#[derive(Debug)]
struct SameKey {
    public: SubjectPublicKeyInfoDer<'static>,
    provider: Arc<CryptoProvider>,
}

impl SameKey {
    fn check(&self, presented: &CertificateDer) -> Result<(), Error> {
        (**presented == *self.public).then_some(()).ok_or(CertificateError::UnknownIssuer.into())
    }
}

/// rustls asks the same of a client's verifier and of a server's, in two traits.
macro_rules! verify_signatures {
    () => {
        fn verify_tls12_signature(
            &self,
            _: &[u8],
            _: &CertificateDer,
            _: &DigitallySignedStruct,
        ) -> Result<HandshakeSignatureValid, Error> {
            Err(rustls::PeerIncompatible::Tls12NotOfferedOrEnabled.into())
        }

        fn verify_tls13_signature(
            &self,
            message: &[u8],
            _: &CertificateDer,
            signature: &DigitallySignedStruct,
        ) -> Result<HandshakeSignatureValid, Error> {
            let algorithms = &self.provider.signature_verification_algorithms;
            verify_tls13_signature_with_raw_key(message, &self.public, signature, algorithms)
        }

        fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
            vec![SignatureScheme::ED25519]
        }

        fn requires_raw_public_keys(&self) -> bool {
            true
        }
    };
}

impl ServerCertVerifier for SameKey {
    verify_signatures!();

    fn verify_server_cert(
        &self,
        presented: &CertificateDer,
        _: &[CertificateDer],
        _: &ServerName,
        _: &[u8],
        _: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        self.check(presented).map(|()| ServerCertVerified::assertion())
    }
}

impl ClientCertVerifier for SameKey {
    verify_signatures!();

    fn root_hint_subjects(&self) -> &[DistinguishedName] {
        &[]
    }

    fn verify_client_cert(
        &self,
        presented: &CertificateDer,
        _: &[CertificateDer],
        _: UnixTime,
    ) -> Result<ClientCertVerified, Error> {
        self.check(presented).map(|()| ClientCertVerified::assertion())
    }
}
