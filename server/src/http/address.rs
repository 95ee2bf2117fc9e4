//! The host names and origins that the server accepts.

use std::net::SocketAddr;

use url::{Host, Url};

pub struct Address {
    pub bound: SocketAddr,
    pub tls: bool,
    pub public: Option<Url>,
}

impl Address {
    /// Returns the base of links, without a trailing slash.
    pub fn get_base_url(&self) -> String {
        match &self.public {
            Some(url) => url.origin().ascii_serialization(),
            None if self.bound.ip().is_unspecified() => {
                format!("{}://localhost:{}", self.get_scheme(), self.bound.port())
            }
            None => self.get_listen_url(),
        }
    }

    pub fn get_listen_url(&self) -> String {
        format!("{}://{}", self.get_scheme(), self.bound)
    }

    pub fn build_login_url(&self, secret: &str) -> String {
        format!("{}/?token={secret}", self.get_base_url())
    }

    /// Returns the origin for the `Host` header `host`, or `None` if `host` is not this server.
    ///
    /// Unknown domain names are rejected to prevent DNS rebinding. The port is ignored, because an SSH tunnel changes
    /// it.
    pub fn resolve_own_origin(&self, host: &str) -> Option<Url> {
        let url = Url::parse(&format!("{}://{host}", self.get_scheme())).ok()?;
        if let Some(public) = self.public.as_ref().filter(|public| public.host() == url.host()) {
            return Some(public.clone());
        }
        let is_served = |is_loopback| is_loopback || !self.bound.ip().is_loopback();
        let is_own = match url.host()? {
            Host::Domain(name) => name == "localhost",
            Host::Ipv4(ip) => is_served(ip.is_loopback()),
            Host::Ipv6(ip) => is_served(ip.is_loopback()),
        };
        is_own.then_some(url)
    }

    /// Whether a page from `origin` is one of this server's own.
    pub fn is_own_origin(&self, origin: &str, own: &Url) -> bool {
        let Ok(origin) = Url::parse(origin).map(|url| url.origin()) else { return false };
        self.public.iter().chain([own]).any(|is_own| is_own.origin() == origin)
    }

    fn get_scheme(&self) -> &'static str {
        if self.tls { "https" } else { "http" }
    }
}
