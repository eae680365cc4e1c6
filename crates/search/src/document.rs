//! What is searched.

/// A word of an id counts this many times: a name is chosen with more care than a sentence.
pub(crate) const ID_WEIGHT: u32 = 2;

/// The searchable text of one entry.
#[derive(Clone, Copy, Debug, Default)]
pub struct Document<'a> {
    /// Its name, in any identifier style.
    pub id: &'a str,
    /// What it is for.
    pub description: &'a str,
    /// Its labels.
    pub tags: &'a [String],
    /// Requests that it should get.
    pub examples: &'a [String],
}
