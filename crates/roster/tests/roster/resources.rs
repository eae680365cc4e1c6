//! Tables and PDFs as resources. The files in `pdfs/` were made with ReportLab and qpdf.

use std::fs;
use std::path::Path;
use std::sync::Arc;

use workforce_roster::limits::{MAX_PDF_BYTES, MAX_TABLE_BYTES};
use workforce_roster::{Loaded, Resource};

use crate::project::*;

const PRICES: &str = "| Item | Size | Price |\n| --- | --- | --- |\n| Café | S | 2.50 |\n| Tea | L | 3 |";

fn at(name: &str) -> String {
    format!("workforce/org/resources/{name}")
}

fn pdf(name: &str) -> Vec<u8> {
    fs::read(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/roster/pdfs").join(name)).unwrap()
}

fn resource(loaded: &Loaded) -> &Arc<Resource> {
    loaded.roster.resources.first().unwrap_or_else(|| panic!("no resource: {:#?}", loaded.diagnostics))
}

fn resource_ids(loaded: &Loaded) -> Vec<&str> {
    loaded.roster.resources.iter().map(|resource| &*resource.id).collect()
}

#[test]
fn a_table_is_the_same_however_it_was_saved() {
    let plain = "Item,Size,Price\nCafé,S,2.50\nTea,L,3\n";
    let tabs = plain.replace(',', "\t");
    let saved: [(&str, Vec<u8>); 14] = [
        ("p.csv", plain.into()),
        ("p.CSV", plain.trim_end().into()),
        ("p.csv", format!("\u{feff}{}", plain.replace('\n', "\r\n")).into()),
        ("p.csv", plain.replace('\n', "\r").into()),
        ("p.csv", plain.replace(',', ";").into()),
        ("p.csv", plain.replace(',', " | ").into()),
        ("p.csv", format!("sep=;\r\n{}", plain.replace(',', ";")).into()),
        ("p.csv", format!("\"sep=^\"\n{}", plain.replace(',', "^")).into()),
        ("p.csv", utf16(&format!("\u{feff}{tabs}"), u16::to_le_bytes)),
        ("p.tsv", tabs.into()),
        ("p.tsv", plain.into()),
        ("p.csv", "\n,,\nItem,Size,Price\n\nCafé,S,2.50\n,,\nTea,L,3\n,,\n\n".into()),
        ("p.csv", ",Item,Size,Price,,\n,Café,S,2.50,,\n,Tea,L,3,,\n".into()),
        ("p.csv", "\"Item\",\"Size\",\"Price\"\n\" Café \",\"S\",\"2.50\"\nTea, L, 3\n".into()),
    ];
    for (name, bytes) in saved {
        let loaded = load_file(&at(name), &bytes);
        let (found, shown) = (resource(&loaded), String::from_utf8_lossy(&bytes));
        assert_eq!((&*found.id, &*found.body, &*codes(&loaded.diagnostics)), ("p", PRICES, ""), "{shown}");
        assert_eq!(found.description, "Columns: Item, Size, Price");
    }
    let legacy = load_file(&at("p.csv"), b"Item;Size;Price\r\nCaf\xe9;S;2.50\r\nTea;L;3\r\n");
    assert_eq!((legacy.roster.resources.len(), &*codes(&legacy.diagnostics)), (0, "invalid-encoding"));
}

#[test]
fn rows_above_the_header_are_its_title() {
    for (top, title) in [
        ("Price list\n", "# Price list\n\n"),
        ("Price list;;\n;;\n", "# Price list\n\n"),
        ("# Price list\nSpring, in euros\n\n", "# Price list\n\nSpring, in euros\n\n"),
        ("Price list\nMade on;3 May\n\n", "# Price list\n\nMade on 3 May\n\n"),
    ] {
        let loaded = load_file(&at("p.csv"), format!("{top}Item;Size;Price\nCafé;S;2.50\nTea;L;3\n"));
        assert_eq!(*resource(&loaded).body, format!("{title}{PRICES}"), "{top}");
        assert_eq!(resource(&loaded).description, "Price list. Columns: Item, Size, Price");
    }
}

#[test]
fn every_cell_stays_in_its_row_and_column() {
    for (name, text, rows) in [
        ("t.csv", "a,b\n\"one\r\ntwo\",x|y\n", "| a | b |\n| one two | x\\|y |"),
        ("t.csv", "a,b\n\"say \"\"hi\"\", go\",5\" nail\n", "| a | b |\n| say \"hi\", go | 5\" nail |"),
        ("t.csv", "a,b\n1,\"x;\ny;\nz;\"\n", "| a | b |\n| 1 | x; y; z; |"),
        ("t.csv", "Name;Price, net\nTea;1,50\n", "| Name | Price, net |\n| Tea | 1,50 |"),
        ("t.csv", "a,b,c\n1\n1,2,3,4\n1,2,3\n", "| a | b | c | |\n| 1 | | | |\n| 1 | 2 | 3 | 4 |\n| 1 | 2 | 3 | |"),
        ("t.csv", "a,b\n1,2,3\n4,5,6\n", "| a | b | |\n| 1 | 2 | 3 |\n| 4 | 5 | 6 |"),
        ("t.csv", ",May\nTea,3\nCafé,4\n", "| | May |\n| Tea | 3 |\n| Café | 4 |"),
        ("t.csv", "Rule\nNo pets\nQuiet; please\n", "| Rule |\n| No pets |\n| Quiet; please |"),
        ("t.tsv", "a\tb\n\"open\t1,5\nx\ty\n", "| a | b |\n| \"open | 1,5 |\n| x | y |"),
    ] {
        let loaded = load_file(&at(name), text);
        let found: Vec<&str> = resource(&loaded).body.lines().filter(|line| !line.starts_with("| ---")).collect();
        assert_eq!(found.join("\n"), rows, "{text}");
    }
}

#[test]
fn a_pdf_is_a_section_for_each_page_with_text() {
    for name in ["handbook.pdf", "no-printing.pdf", "form-in-itself.pdf"] {
        let loaded = load_file(&at("book.pdf"), pdf(name));
        let book = resource(&loaded);
        assert_eq!((&*book.id, &*book.description, &*codes(&loaded.diagnostics)), ("book", "Returns handbook", ""));
        let (first, third) = book.body.split_once("\n\n## Page 3\n\n").unwrap();
        assert!(first.starts_with("## Page 1\n\n### Returns handbook\n"), "{first}");
        assert!(
            first.contains("five to seven business days") && first.ends_with("Café vouchers cost 12 €."),
            "{first}"
        );
        assert!(third.replace(' ', "").contains("|Norway|4|14.50|") && !third.contains("\n## "), "{third}");
    }
}

#[test]
fn text_over_a_picture_is_read_and_a_bare_scan_is_named() {
    let loaded = load_file(&at("letters.pdf"), pdf("partly-scanned.pdf"));
    assert_eq!(
        &*resource(&loaded).body,
        "## Page 2\n\nThe warranty on a kettle lasts two years from the day of delivery.\n\n\
         ## Page 3\n\nThis letter is printed over a picture."
    );
    assert_eq!(codes(&loaded.diagnostics), "~scanned-pdf");
    assert!(loaded.diagnostics[0].message().ends_with(": 1"), "{}", loaded.diagnostics[0]);
}

#[test]
fn a_file_that_cannot_be_converted_is_named_and_stops_no_other() {
    let wide_and_long = format!("{}\n{}", "a,".repeat(100_000), "a\n".repeat(1_000));
    for (name, bytes, code, words) in [
        ("x.pdf", pdf("password.pdf"), "encrypted-pdf", "password"),
        ("x.pdf", pdf("scan.pdf"), "scanned-pdf", "scan"),
        ("x.pdf", pdf("handbook.pdf")[..300].to_vec(), "invalid-pdf", "cannot be read"),
        ("x.pdf", b"<html>Not found</html>".to_vec(), "invalid-pdf", "HTML"),
        ("x.pdf", Vec::new(), "empty-file", "empty"),
        ("x.pdf", vec![0; MAX_PDF_BYTES + 1], "over-limit", "32 MiB"),
        ("x.csv", vec![b'a'; MAX_TABLE_BYTES + 1], "over-limit", "32 MiB"),
        ("x.csv", wide_and_long.into(), "over-limit", "64 MiB"),
        ("x.csv", b",,\n\n".to_vec(), "empty-file", "empty"),
        ("x.csv", b"PK\x03\x04\0\0".to_vec(), "invalid-encoding", "not UTF-8"),
        ("x.csv", b"a,b\n\n1,\"open\n2,3\n".to_vec(), "invalid-table", "x.csv:3:1"),
    ] {
        let project = Project::new(&[(&at("good.md"), "Good.")]);
        project.write(&at(name), bytes);
        let loaded = project.load();
        assert_eq!((resource_ids(&loaded), &*codes(&loaded.diagnostics)), (vec!["good"], code), "{words}");
        assert!(loaded.diagnostics[0].to_string().contains(words), "{}", loaded.diagnostics[0]);
    }
}

#[test]
fn a_table_with_the_name_of_a_text_keeps_its_extension() {
    let project = Project::new(&[(&at("prices.md"), "Prose."), (&at("prices.csv"), "a,b"), (&at("stock.csv"), "a,b")]);
    project.write("workforce/org/references/prices.pdf", pdf("handbook.pdf"));
    let loaded = project.load();
    assert_eq!(resource_ids(&loaded), ["prices", "prices.csv", "prices.pdf", "stock"]);
    assert_eq!((&*resource(&loaded).body, &*codes(&loaded.diagnostics)), ("Prose.", "~shared-name ~shared-name"));
}

#[test]
fn one_save_converts_one_file() {
    let project = Project::new(&[(&at("b.csv"), "a,b\n1,2"), (&at("c.tsv"), "a\tb\n1\t2")]);
    project.write(&at("a.pdf"), pdf("handbook.pdf"));
    let mut loader = project.loader();
    let before = loader.load().unwrap().roster;
    project.write(&at("a.pdf"), pdf("handbook.pdf"));
    project.write(&at("c.tsv"), "a\tb\n1\t3");
    let after = loader.load().unwrap().roster;
    let kept = before.resources.iter().zip(&after.resources).map(|(old, new)| Arc::ptr_eq(old, new));
    assert_eq!(kept.collect::<Vec<_>>(), [true, true, false]);
}

#[test]
fn the_text_of_a_pdf_is_kept_for_the_next_process_until_the_file_changes() {
    let project = Project::new(&[]);
    project.write(&at("a.pdf"), pdf("handbook.pdf"));
    let extracted = project.load();
    let entries = || fs::read_dir(project.path("../user/cache/extracted")).unwrap().map(|entry| entry.unwrap().path());
    let entry = entries().next().unwrap();
    #[cfg(unix)]
    assert_eq!(std::os::unix::fs::MetadataExt::mode(&entry.metadata().unwrap()) & 0o077, 0);

    let mut stored = fs::read(&entry).unwrap();
    let word = stored.windows(6).position(|window| window == b"Norway").unwrap();
    stored[word..word + 6].copy_from_slice(b"Sweden");
    fs::write(&entry, &stored).unwrap();
    assert!(resource(&project.load()).body.contains("Sweden"));

    fs::write(&entry, &stored[..word]).unwrap();
    assert_eq!(resource(&project.load()).body, resource(&extracted).body);

    project.write(&at("a.pdf"), pdf("partly-scanned.pdf"));
    assert!(resource(&project.load()).body.contains("kettle"));
    assert_eq!(entries().count(), 1);
}
