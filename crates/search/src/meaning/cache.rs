//! Vectors by content, in one append-only file for each model.
//!
//! A record is a mark, a key, the vector and a checksum. A batch is appended with one write, so processes need no lock.
//! A reader steps over whatever is not a whole record, so a cut-off tail or damage loses only the records that it touches.

use std::fs::{
    File, {self},
};
use std::io::{
    Cursor, Read, Seek, SeekFrom, Write, {self},
};
use std::path::Path;

use foldhash::HashMap;
use sha2::{Digest, Sha256};

use super::vector::Vector;

/// Starts each record. Its digit changes when an entry's vector comes to be made another way.
const MARK: &[u8] = b"wfv1";
const KEY_BYTES: usize = 12;
const CHECKSUM_BYTES: usize = 4;
const READ_BYTES: u64 = 1 << 20;

pub(super) type Key = [u8; KEY_BYTES];

/// The key of these texts together.
pub(super) fn key(texts: &[&str]) -> Key {
    let add = |hash: Sha256, text: &&str| hash.chain_update((text.len() as u64).to_le_bytes()).chain_update(text);
    let digest = texts.iter().fold(Sha256::new(), add).finalize();
    std::array::from_fn(|at| digest[at])
}

trait Log: Read + Write + Seek + Send {}
impl<T: Read + Write + Seek + Send> Log for T {}

/// Only the records' places are held in memory.
pub(super) struct Cache {
    log: Box<dyn Log>,
    record_bytes: usize,
    places: HashMap<Key, u64>,
    scanned: u64,
}

impl Cache {
    /// The cache of `model` in `folder`. With no folder that can be written, it is in memory.
    pub(super) fn open(folder: Option<&Path>, model: &str, dimensions: usize) -> Self {
        let open = |folder: &Path| {
            let name: String = hex::encode(key(&[model]));
            let path = folder.join(format!("{name}-{dimensions}.vectors"));
            let file = fs::create_dir_all(folder)
                .and_then(|()| File::options().read(true).append(true).create(true).open(&path));
            file.inspect_err(|error| tracing::warn!("vectors are not kept: {}: {error}", path.display())).ok()
        };
        let log: Box<dyn Log> = match folder.and_then(open) {
            Some(file) => Box::new(file),
            None => Box::new(Cursor::new(Vec::new())),
        };
        let record_bytes = MARK.len() + KEY_BYTES + dimensions + CHECKSUM_BYTES;
        Self { log, record_bytes, places: HashMap::default(), scanned: 0 }
    }

    /// Learns of the records that any process has appended since the last call.
    pub(super) fn catch_up(&mut self) -> io::Result<()> {
        if self.log.seek(SeekFrom::End(0))? < self.scanned {
            self.scanned = 0;
        }
        let mut bytes = Vec::new();
        loop {
            bytes.clear();
            self.log.seek(SeekFrom::Start(self.scanned))?;
            (&mut self.log).take(READ_BYTES).read_to_end(&mut bytes)?;
            let mut at = 0;
            while let Some(record) = bytes.get(at..at + self.record_bytes) {
                let found = parse(record).map(|(key, _)| self.places.insert(*key, self.scanned + at as u64));
                at += if found.is_some() { self.record_bytes } else { 1 };
            }
            if at == 0 {
                return Ok(());
            }
            self.scanned += at as u64;
        }
    }

    pub(super) fn get(&mut self, wanted: &Key) -> Option<Vector> {
        self.log.seek(SeekFrom::Start(*self.places.get(wanted)?)).ok()?;
        let mut record = vec![0; self.record_bytes];
        self.log.read_exact(&mut record).ok()?;
        let (_, values) = parse(&record).filter(|(key, _)| *key == wanted)?;
        Some(Vector::from_bytes(values.iter().map(|byte| byte.cast_signed()).collect()))
    }

    pub(super) fn put<'a>(&mut self, vectors: impl Iterator<Item = (Key, &'a Vector)>) -> io::Result<()> {
        let mut bytes = Vec::new();
        for (key, vector) in vectors {
            let start = bytes.len();
            bytes
                .extend(MARK.iter().copied().chain(key).chain(vector.values.iter().map(|value| value.cast_unsigned())));
            bytes.extend(crc32fast::hash(&bytes[start..]).to_le_bytes());
        }
        self.log.seek(SeekFrom::End(0))?;
        self.log.write_all(&bytes)
    }
}

fn parse(record: &[u8]) -> Option<(&Key, &[u8])> {
    let (content, checksum) = record.split_last_chunk::<CHECKSUM_BYTES>()?;
    let parts = content.strip_prefix(MARK)?.split_first_chunk()?;
    (crc32fast::hash(content).to_le_bytes() == *checksum).then_some(parts)
}
