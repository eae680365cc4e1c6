//! Which addresses and names are public.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use ipnet::IpNet;
use url::{Host, Url};

/// The IPv4 ranges that IANA marks as not globally reachable, with multicast and the reserved block.
const SPECIAL_V4: [IpNet; 14] = [
    v4([0, 0, 0, 0], 8),
    v4([10, 0, 0, 0], 8),
    v4([100, 64, 0, 0], 10),
    v4([127, 0, 0, 0], 8),
    v4([169, 254, 0, 0], 16),
    v4([172, 16, 0, 0], 12),
    v4([192, 0, 0, 0], 24),
    v4([192, 0, 2, 0], 24),
    v4([192, 88, 99, 0], 24),
    v4([192, 168, 0, 0], 16),
    v4([198, 18, 0, 0], 15),
    v4([198, 51, 100, 0], 24),
    v4([203, 0, 113, 0], 24),
    v4([224, 0, 0, 0], 3),
];
const GLOBAL_V6: IpNet = v6(0x2000, 0, 3);
/// Within the global range: Teredo and other protocols, documentation, and 6to4.
const SPECIAL_V6: [IpNet; 4] = [v6(0x2001, 0, 23), v6(0x2001, 0xdb8, 32), v6(0x2002, 0, 16), v6(0x3fff, 0, 20)];
/// A network with only IPv6 reaches IPv4 through these, so the address in the last 32 bits decides.
const NAT64: IpNet = v6(0x64, 0xff9b, 96);
const PRIVATE_SUFFIXES: [&str; 4] = [".local", ".internal", ".home.arpa", ".localhost"];

const fn v4([a, b, c, d]: [u8; 4], bits: u8) -> IpNet {
    IpNet::new_assert(IpAddr::V4(Ipv4Addr::new(a, b, c, d)), bits)
}

const fn v6(first: u16, second: u16, bits: u8) -> IpNet {
    IpNet::new_assert(IpAddr::V6(Ipv6Addr::new(first, second, 0, 0, 0, 0, 0, 0)), bits)
}

/// Reads `10.0.0.0/8`, or one address.
pub(super) fn parse_range(text: &str) -> Option<IpNet> {
    text.parse().ok().or_else(|| text.parse::<IpAddr>().ok().map(IpNet::from))
}

pub(super) fn is_public(address: IpAddr) -> bool {
    let outside = |ranges: &[IpNet]| !ranges.iter().any(|range| range.contains(&address));
    match address {
        IpAddr::V4(_) => outside(&SPECIAL_V4),
        IpAddr::V6(v6) if NAT64.contains(&address) => is_public(Ipv4Addr::from_bits(v6.to_bits() as u32).into()),
        IpAddr::V6(_) => GLOBAL_V6.contains(&address) && outside(&SPECIAL_V6),
    }
}

pub(super) fn is_public_name(name: &str) -> bool {
    name.contains('.') && !PRIVATE_SUFFIXES.iter().any(|suffix| name.ends_with(suffix))
}

pub(super) fn is_loopback_name(name: &str) -> bool {
    name == "localhost" || name.ends_with(".localhost")
}

/// The host of `url`, with one spelling for each name and address.
pub(super) fn host_of(url: &Url) -> Option<Host> {
    Some(match url.host()? {
        Host::Domain(name) => Host::Domain(name.trim_end_matches('.').to_owned()),
        Host::Ipv4(address) => Host::Ipv4(address),
        Host::Ipv6(address) => address.to_ipv4_mapped().map_or(Host::Ipv6(address), Host::Ipv4),
    })
}

/// Whether `url` names this machine, as `localhost` or by a loopback address.
pub fn is_loopback(url: &Url) -> bool {
    match host_of(url) {
        Some(Host::Domain(name)) => is_loopback_name(&name),
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.is_loopback(),
        None => false,
    }
}
