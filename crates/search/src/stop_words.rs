//! English words that say nothing about a subject.

/// Whether `word`, in lower case, is too common to search on.
#[rustfmt::skip]
pub(crate) fn is_stop_word(word: &str) -> bool {
    matches!(word,
        // Articles and quantifiers.
        "a" | "an" | "the" | "this" | "that" | "these" | "those" | "some" | "any" | "each" | "every" | "all" | "both"
        | "either" | "neither" | "few" | "more" | "most" | "much" | "many" | "other" | "another" | "such" | "same"
        | "own" | "no"
        // Pronouns.
        | "i" | "me" | "my" | "mine" | "myself" | "we" | "us" | "our" | "ours" | "ourselves" | "you" | "your" | "yours"
        | "yourself" | "he" | "him" | "his" | "himself" | "she" | "her" | "hers" | "herself" | "it" | "its" | "itself"
        | "they" | "them" | "their" | "theirs" | "themselves" | "something" | "anything" | "someone" | "anyone"
        | "somebody" | "anybody"
        // Question words.
        | "what" | "which" | "who" | "whom" | "whose" | "when" | "where" | "why" | "how" | "whether"
        // Auxiliaries, and what is left of them without `'t`.
        | "am" | "is" | "are" | "was" | "were" | "be" | "been" | "being" | "have" | "has" | "had" | "having" | "do"
        | "does" | "did" | "doing" | "can" | "cannot" | "could" | "will" | "would" | "shall" | "should" | "may"
        | "might" | "must" | "isn" | "aren" | "wasn" | "weren" | "hasn" | "haven" | "hadn" | "don" | "doesn" | "didn"
        | "couldn" | "wouldn" | "shouldn" | "won"
        // Prepositions.
        | "about" | "above" | "across" | "after" | "against" | "along" | "among" | "around" | "at" | "before" | "below"
        | "between" | "by" | "down" | "during" | "for" | "from" | "in" | "into" | "of" | "off" | "on" | "onto" | "out"
        | "over" | "regarding" | "through" | "to" | "under" | "until" | "up" | "upon" | "via" | "with" | "within"
        | "without"
        // Conjunctions and adverbs.
        | "and" | "or" | "but" | "nor" | "if" | "as" | "because" | "so" | "than" | "then" | "though" | "although"
        | "while" | "not" | "also" | "again" | "just" | "only" | "too" | "very" | "really" | "here" | "there" | "now"
        | "yet" | "still" | "etc"
        // Courtesies.
        | "please" | "kindly" | "thanks" | "thank" | "hi" | "hey"
    )
}

/// Whether `term`, a stem, is one that requests are phrased with, whatever their subject. It is no stop word, because
/// it can still tell `getOrder` from `cancelOrder`.
#[rustfmt::skip]
pub(crate) fn is_phrasing(term: &str) -> bool {
    matches!(term,
        "want" | "need" | "like" | "help" | "tell" | "give" | "provid" | "know" | "let" | "abl" | "look" | "get"
        | "show" | "find"
    )
}
