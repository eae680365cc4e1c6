//! The passages of a text are in order and within it, and no excerpt is over its limit.
#![no_main]

use libfuzzer_sys::fuzz_target;

fuzz_target!(|piece: &str| {
    // Only a long text is cut.
    let text = piece.repeat(8);
    let mut end = 0;
    for passage in workforce_search::passages(&text) {
        assert!(end <= passage.range.start && text.get(passage.range.clone()).is_some(), "{passage:?}");
        assert!(passage.excerpt(&text).chars().count() <= 1500);
        end = passage.range.end;
    }
});
