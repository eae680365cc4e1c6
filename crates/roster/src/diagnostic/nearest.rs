/// Longer names are not compared, since edit distance is quadratic.
const LONGEST_NAME: usize = 256;

/// At most `most` candidates that `name` may have been meant for, the closest first.
///
/// A candidate is close by edit distance in any case, or when one of the two is the other's last `.` or `/` segment.
pub fn nearest<'a>(name: &str, candidates: impl IntoIterator<Item = &'a str>, most: usize) -> Vec<&'a str> {
    if name.is_empty() || name.len() > LONGEST_NAME {
        return Vec::new();
    }
    let name = name.to_lowercase();
    let mut close: Vec<(usize, &str)> = candidates
        .into_iter()
        .filter_map(|candidate| Some((distance(&name, &candidate.to_lowercase())?, candidate)))
        .collect();
    close.sort_unstable();
    close.dedup();
    close.into_iter().take(most).map(|(_, candidate)| candidate).collect()
}

/// A question about the nearest candidate, if one is near.
pub(crate) fn did_you_mean<'a>(name: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<String> {
    nearest(name, candidates, 1).first().map(|meant| format!("did you mean `{meant}`?"))
}

/// Twice the number of edits, and one more where only last segments were compared.
fn distance(name: &str, candidate: &str) -> Option<usize> {
    let whole = edits(name, candidate).map(|edits| 2 * edits);
    let short_name = last_segment(name);
    let short_candidate = last_segment(candidate);
    let segment = if short_name.len() < name.len() {
        (short_name == short_candidate).then_some(1)
    } else if short_candidate.len() < candidate.len() {
        edits(name, short_candidate).map(|edits| 2 * edits + 1)
    } else {
        None
    };
    whole.into_iter().chain(segment).min()
}

fn last_segment(name: &str) -> &str {
    name.rsplit(['.', '/']).next().unwrap_or(name)
}

fn edits(name: &str, candidate: &str) -> Option<usize> {
    let length = name.chars().count();
    let allowed = (length / 3).clamp(1, 3);
    if length.abs_diff(candidate.chars().count()) > allowed {
        return None;
    }
    Some(strsim::osa_distance(name, candidate)).filter(|&edits| edits <= allowed && edits < length)
}

/// Names in backticks, with commas between them.
pub(crate) fn listed<'a>(names: impl IntoIterator<Item = &'a str>) -> String {
    names.into_iter().map(|name| format!("`{name}`")).collect::<Vec<_>>().join(", ")
}
