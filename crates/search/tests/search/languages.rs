//! Stemming in languages other than English, with no setting.

use fastrand::Rng;
use workforce_search::{Index, PassageIndex, Subset};

use crate::{index_of, texts_of};

/// A query, another form of that word, and a description with that form.
const FORMS: [(&str, &str, &str); 32] = [
    ("Rechnung", "Rechnungen", "Beantwortet Fragen zu Rechnungen und Mahnungen."),
    ("cheval", "chevaux", "Répond aux questions sur les chevaux et leur entretien."),
    ("devolución", "devoluciones", "Gestiona las devoluciones de los clientes."),
    ("spedizione", "spedizioni", "Si occupa delle spedizioni e dei resi."),
    ("fornecedor", "fornecedores", "Explica como pagamos aos fornecedores."),
    ("bestelling", "bestellingen", "Beantwoordt vragen over bestellingen van klanten."),
    ("leverans", "leveranserna", "Svarar på frågor om leveranserna."),
    ("regning", "regningerne", "Svarer på spørgsmål om regningerne."),
    ("pakke", "pakkene", "Finner ut hvor pakkene er blitt av."),
    ("lasku", "laskuista", "Vastaa kysymyksiin laskuista ja maksuista."),
    ("tellimus", "tellimuste", "Vastab küsimustele tellimuste kohta."),
    ("számla", "számlákat", "Kezeli a számlákat és a befizetéseket."),
    ("sipariş", "siparişleri", "Müşteri siparişleri ile ilgilenir."),
    ("factură", "facturile", "Urmărește facturile și retururile."),
    ("przesyłka", "przesyłkami", "Zajmuje się przesyłkami i zwrotami."),
    ("objednávka", "objednávkách", "Odpovídá na dotazy o objednávkách."),
    ("sąskaita", "sąskaitomis", "Rūpinasi sąskaitomis ir mokėjimais."),
    ("bayar", "pembayaran", "Menjawab pertanyaan tentang pembayaran dan biaya."),
    ("comanda", "comandes", "Respon preguntes sobre les comandes dels clients."),
    ("liburu", "liburuak", "Bezeroen liburuak eta aldizkariak kudeatzen ditu."),
    ("mendo", "mendojn", "Prizorgas la mendojn de la klientoj."),
    ("bróg", "mbróg", "Freagraíonn sé ceisteanna faoi do mbróg agus do chóta."),
    ("pošiljka", "pošiljkama", "Odgovara na pitanja o pošiljkama."),
    ("возврат", "возвратах", "Отвечает на вопросы о возвратах и обменах."),
    ("рахунки", "рахунками", "Допомагає з рахунками та оплатою."),
    ("поруџбина", "поруџбинама", "Одговара на питања о поруџбинама."),
    ("παραγγελία", "παραγγελίες", "Απαντά σε ερωτήσεις για τις παραγγελίες."),
    ("պատվեր", "պատվերները", "Կառավարում է պատվերները։"),
    ("شحن", "الشحن", "يجيب عن الأسئلة حول الشحن والتوصيل."),
    ("किताब", "किताबों", "किताबों के बारे में सवालों के जवाब देता है।"),
    ("புத்தகம்", "புத்தகங்கள்", "புத்தகங்கள் பற்றிய கேள்விகளுக்கு பதில் அளிக்கிறது."),
    ("refund", "refunds", "Answers questions about refunds."),
];

fn found(index: &Index, count: usize, query: &str) -> Vec<usize> {
    index.search(query, &Subset::all(count), count).hits.iter().map(|hit| hit.document).collect()
}

#[test]
fn one_word_finds_its_other_forms_among_texts_in_many_languages() {
    let all = Subset::all(FORMS.len());
    let descriptions = index_of(&FORMS.map(|(_, _, description)| description));
    let lone_words = index_of(&FORMS.map(|(_, form, _)| form));
    let bodies = PassageIndex::new(texts_of(&FORMS.map(|(_, _, description)| ("", description.repeat(40)))), None);
    let mut missed = Vec::new();
    for (document, (query, ..)) in FORMS.into_iter().enumerate() {
        for (place, ranking) in [
            ("description", descriptions.search(query, &all, 1)),
            ("lone word", lone_words.search(query, &all, 1)),
            ("body", bodies.search_by_words(query, &all).documents(1)),
        ] {
            if ranking.hits.first().map(|hit| hit.document) != Some(document) {
                missed.push((query, place));
            }
        }
    }
    assert_eq!(missed, []);
}

#[test]
fn the_word_as_written_ranks_above_its_other_forms() {
    assert_eq!(found(&index_of(&["Prüft Rechnungen.", "Prüft Rechnung."]), 2, "Rechnung"), [1, 0]);
}

#[test]
fn accents_and_capitals_may_be_left_out() {
    let index = index_of(&["Suit les commandes expédiées et les retours.", "IŞIK ve İade işlemleri", "Thé vert"]);
    for (query, document) in [("expediees", 0), ("ışık", 1), ("iade", 1), ("thé", 2)] {
        assert_eq!(found(&index, 3, query), [document], "{query}");
    }
}

#[test]
fn stop_words_are_those_of_the_text() {
    let index = index_of(&[
        "Explique le but du jeu et les règles pour les enfants.",
        "Erklärt, wie die Kunden eine Rechnung für den Einkauf bekommen.",
        "Door locks, hats and die casting, but not keys.",
    ]);
    assert_eq!(found(&index, 3, "but"), [0]);
    assert_eq!(found(&index, 3, "anything but the zebra"), [0; 0]);
    assert_eq!(found(&index, 3, "Wie ist das Wetter für den Urlaub?"), [0; 0]);
    assert_eq!(found(&index, 3, "die"), [2]);
    assert_eq!(found(&index, 3, "door"), [2]);
    assert_eq!(index.search("Wie ist das mit den Rechnungen?", &Subset::all(3), 1).hits[0].fit, 1.0);
}

#[test]
fn english_text_is_not_stemmed_in_the_languages_beside_it() {
    let index = index_of(&["Sells the corn of the valley.", "Prüft die Rechnungen und die Mahnungen."]);
    assert_eq!(found(&index, 2, "corner"), [0; 0]);
}

#[test]
fn each_passage_of_a_text_has_its_own_language() {
    let body = "# Invoices\n\nWe send all of the invoices by post when they are due.\n\n\
                # Deutsch\n\nWir schicken die Rechnungen mit der Post, wenn sie fällig sind.\n\n\
                # Русский\n\nМы отправляем квитанции по почте.\n";
    for (query, start) in [("invoice", "We"), ("Rechnung", "Wir"), ("квитанция", "Мы")] {
        assert!(workforce_search::best_passage(body, query).unwrap().text.starts_with(start), "{query}");
    }
}

#[test]
fn any_word_of_any_script_finds_itself() {
    let alphabets = ['a'..='z', 'à'..='ž', 'ά'..='ώ', 'а'..='џ', 'ա'..='և', 'ְ'..='ײ', 'ء'..='ی', 'ँ'..='ॣ', 'அ'..='்'];
    let mut rng = Rng::with_seed(1);
    for _ in 0..5000 {
        let alphabet = &alphabets[rng.usize(..alphabets.len())];
        let word: String = (0..rng.usize(1..12)).map(|_| rng.char(alphabet.clone())).collect();
        let is_found = !found(&index_of(&[&word]), 1, &word).is_empty();
        assert_eq!(is_found, !workforce_search::terms(&word).is_empty(), "{word}");
    }
}
