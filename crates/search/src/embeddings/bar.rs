//! Progress bars. They draw only where stderr is a terminal, and leave nothing behind.

use hf_hub::progress::{DownloadEvent, ProgressEvent, ProgressHandler};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use parking_lot::Mutex;

fn bar(message: String, counts: &str, total: u64) -> ProgressBar {
    let style = ProgressStyle::with_template(&format!("{{msg}} {{bar:24}} {counts}, {{eta}} left"));
    let bar = ProgressBar::new(total).with_style(style.unwrap_or_else(|_| ProgressStyle::default_bar()));
    bar.with_message(message).with_finish(ProgressFinish::AndClear)
}

/// The bar of one file's download.
pub(crate) struct Download(ProgressBar);

impl Download {
    pub(crate) fn of(file: &str) -> Self {
        Self(bar(format!("downloading {file}"), "{bytes}/{total_bytes}", 0))
    }
}

impl ProgressHandler for Download {
    fn on_progress(&self, event: &ProgressEvent) {
        match event {
            ProgressEvent::Download(DownloadEvent::Start { total_bytes, .. }) => self.0.set_length(*total_bytes),
            ProgressEvent::Download(DownloadEvent::Progress { files }) => {
                self.0.set_position(files.iter().map(|file| file.bytes_completed).sum());
            }
            _ => {}
        }
    }
}

/// The bar of the entries that are being embedded.
#[derive(Default)]
pub(crate) struct Entries(Mutex<Option<ProgressBar>>);

impl Entries {
    pub(crate) fn show(&self, done: usize, total: usize) {
        let mut shown = self.0.lock();
        if done >= total {
            *shown = None;
        } else {
            let bar = shown.get_or_insert_with(|| bar("embedding entries".to_owned(), "{pos}/{len}", total as u64));
            bar.set_length(total as u64);
            bar.set_position(done as u64);
        }
    }
}
