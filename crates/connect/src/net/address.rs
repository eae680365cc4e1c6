//! Which addresses and names are public.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use url::{Host, Url};

/// A range of addresses in CIDR form.
#[derive(Clone, Copy, Debug)]
pub(super) struct Range {
    start: IpAddr,
    bits: u32,
}

/// The IPv4 ranges that IANA marks as not globally reachable, with multicast and the reserved block.
const SPECIAL_V4: [Range; 14] = [
    Range::v4([0, 0, 0, 0], 8),
    Range::v4([10, 0, 0, 0], 8),
    Range::v4([100, 64, 0, 0], 10),
    Range::v4([127, 0, 0, 0], 8),
    Range::v4([169, 254, 0, 0], 16),
    Range::v4([172, 16, 0, 0], 12),
    Range::v4([192, 0, 0, 0], 24),
    Range::v4([192, 0, 2, 0], 24),
    Range::v4([192, 88, 99, 0], 24),
    Range::v4([192, 168, 0, 0], 16),
    Range::v4([198, 18, 0, 0], 15),
    Range::v4([198, 51, 100, 0], 24),
    Range::v4([203, 0, 113, 0], 24),
    Range::v4([224, 0, 0, 0], 3),
];
const GLOBAL_V6: Range = Range::v6(0x2000, 0, 3);
/// Within the global range: Teredo and other protocols, documentation, and 6to4.
const SPECIAL_V6: [Range; 4] =
    [Range::v6(0x2001, 0, 23), Range::v6(0x2001, 0xdb8, 32), Range::v6(0x2002, 0, 16), Range::v6(0x3fff, 0, 20)];
/// A network with only IPv6 reaches IPv4 through these, so the address in the last 32 bits decides.
const NAT64: Range = Range::v6(0x64, 0xff9b, 96);
const PRIVATE_SUFFIXES: [&str; 4] = [".local", ".internal", ".home.arpa", ".localhost"];

impl Range {
    const fn v4([a, b, c, d]: [u8; 4], bits: u32) -> Range {
        Range { start: IpAddr::V4(Ipv4Addr::new(a, b, c, d)), bits }
    }

    const fn v6(first: u16, second: u16, bits: u32) -> Range {
        Range { start: IpAddr::V6(Ipv6Addr::new(first, second, 0, 0, 0, 0, 0, 0)), bits }
    }

    /// Reads `10.0.0.0/8`, or one address.
    pub(super) fn parse(text: &str) -> Option<Range> {
        let (start, bits) = text.split_once('/').map_or((text, None), |(start, bits)| (start, Some(bits)));
        let start: IpAddr = start.parse().ok()?;
        let width = if start.is_ipv4() { 32 } else { 128 };
        let bits = bits.map_or(Some(width), |bits| bits.parse().ok())?;
        (bits <= width).then_some(Range { start, bits })
    }

    pub(super) fn contains(&self, address: IpAddr) -> bool {
        match (self.start, address) {
            (IpAddr::V4(start), IpAddr::V4(other)) => (start.to_bits() ^ other.to_bits()).leading_zeros() >= self.bits,
            (IpAddr::V6(start), IpAddr::V6(other)) => (start.to_bits() ^ other.to_bits()).leading_zeros() >= self.bits,
            _ => false,
        }
    }
}

pub(super) fn is_public(address: IpAddr) -> bool {
    let outside = |ranges: &[Range]| !ranges.iter().any(|range| range.contains(address));
    match address {
        IpAddr::V4(_) => outside(&SPECIAL_V4),
        IpAddr::V6(v6) if NAT64.contains(address) => is_public(Ipv4Addr::from_bits(v6.to_bits() as u32).into()),
        IpAddr::V6(_) => GLOBAL_V6.contains(address) && outside(&SPECIAL_V6),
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
