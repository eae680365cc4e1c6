use workforce_search::terms;

#[test]
fn identifiers_split_in_every_style() {
    for id in ["parseHTTPHeader", "ParseHttpHeader", "parse_http_header", "PARSE-HTTP-HEADER", "parse.http/header"] {
        assert_eq!(terms(id), ["pars", "http", "header"], "{id}");
    }
    assert_eq!(terms("mergePDFs s3Bucket"), terms("merge pdfs s3 bucket"));
}

#[test]
fn forms_of_a_word_share_a_term() {
    assert_eq!(terms("Refunds refunded REFUNDING"), ["refund"; 3]);
}

#[test]
fn stop_words_and_contractions_are_dropped() {
    assert_eq!(terms("Why hasn’t the shop's 'parcel' come? I'd know."), ["shop", "parcel", "come", "know"]);
}

#[test]
fn accents_case_and_compatibility_forms_are_folded() {
    assert_eq!(terms("Café cafe\u{301} ＣＡＦＥ Cafe™"), ["cafe"; 4]);
    assert_eq!(terms("Straße Возврат ΕΠΙΣΤΡΟΦΉ"), terms("strasse возврат επιστροφη"));
}

#[test]
fn marks_that_spell_a_word_are_kept() {
    assert_eq!(terms("हिन्दी ガス"), ["हिन्दी", "ガス"]);
}

#[test]
fn unspaced_scripts_give_bigrams() {
    assert_eq!(terms("退款政策。茶PDF文件"), ["退款", "款政", "政策", "茶", "pdf", "文件"]);
    assert_eq!(terms("환불은"), ["환불", "불은"]);
}

#[test]
fn any_text_gives_terms_that_are_neither_empty_nor_spaced() {
    let mut rng = fastrand::Rng::with_seed(1);
    let awkward: Vec<char> = "aAsSy'’ .İßǅﬁ\u{301}\u{200d}退ก्9🙂\0".chars().collect();
    for _ in 0..3000 {
        let pick = |_| if rng.bool() { awkward[rng.usize(..awkward.len())] } else { rng.char(..'\u{10000}') };
        let text: String = (0..12).map(pick).collect();
        assert!(terms(&text).iter().all(|term| !term.is_empty() && !term.contains(char::is_whitespace)), "{text:?}");
    }
}
