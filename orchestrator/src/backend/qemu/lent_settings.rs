//! The host's proxy and certificates, as a VM on QEMU's user network has to be told them.

use std::{env, fs};

use stackproof_guest::steps::GATEWAY;
use url::{Host, Url};

const PROXIES: [&str; 4] = ["HTTP_PROXY", "HTTPS_PROXY", "http_proxy", "https_proxy"];
const EXCEPTIONS: [&str; 2] = ["NO_PROXY", "no_proxy"];

pub(super) fn proxy_variables() -> impl Iterator<Item = (String, String)> {
    let set = |name: &str| Some((name.to_owned(), env::var(name).ok()?));
    let proxies = PROXIES.into_iter().filter_map(set);
    proxies
        .map(|(name, proxy)| (name, on_the_gateway(&proxy).unwrap_or(proxy)))
        .chain(EXCEPTIONS.into_iter().filter_map(set))
}

/// The bundle that `SSL_CERT_FILE` names, or else the system's. A host may have none.
pub(super) fn certificates() -> String {
    let bundle = openssl_probe::probe().cert_file;
    let bytes = bundle.and_then(|path| fs::read(path).ok());
    String::from_utf8_lossy(&bytes.unwrap_or_default()).into()
}

/// Gives the guest's URL of a proxy that listens on the host's loopback.
fn on_the_gateway(proxy: &str) -> Option<String> {
    let mut url = if proxy.contains("://") {
        Url::parse(proxy).ok()?
    } else {
        Url::parse(&format!("http://{proxy}")).ok()?
    };
    let is_loopback = match url.host()? {
        Host::Domain(name) => name == "localhost" || name == "127.0.0.1",
        Host::Ipv4(address) => address.is_loopback(),
        Host::Ipv6(address) => address.is_loopback(),
    };
    url.set_ip_host(GATEWAY.into()).ok()?;
    is_loopback.then(|| url.into())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_proxy_on_loopback_moves_to_the_gateway() {
        let cases = [
            (
                "http://me:p%40ss@localhost:3128",
                Some("http://me:p%40ss@10.0.2.2:3128/"),
            ),
            ("127.0.0.1:3128", Some("http://10.0.2.2:3128/")),
            ("socks5h://127.0.0.1:1080", Some("socks5h://10.0.2.2:1080")),
            ("http://proxy.example:3128", None),
            ("", None),
        ];
        for (proxy, expected) in cases {
            assert_eq!(on_the_gateway(proxy).as_deref(), expected, "{proxy}");
        }
    }
}
