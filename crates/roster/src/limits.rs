//! The bounds on what is read. Each refusal names its limit.

/// The most bytes in a declaration, a bundled file or a rendered template.
pub const MAX_FILE_BYTES: usize = 1024 * 1024;
/// The most bytes in a CSV or TSV file.
pub const MAX_TABLE_BYTES: usize = 32 * 1024 * 1024;
/// The most bytes in a PDF.
pub const MAX_PDF_BYTES: usize = 32 * 1024 * 1024;
/// The most seconds that a load waits for the text of one PDF.
pub const MAX_PDF_SECONDS: u64 = 30;
/// The most bytes of Markdown that a table or a PDF may turn into.
pub const MAX_CONVERTED_BYTES: usize = 64 * 1024 * 1024;
/// The most bytes of front matter.
pub const MAX_FRONT_MATTER_BYTES: usize = 64 * 1024;
/// How deep YAML may nest.
pub const MAX_YAML_DEPTH: usize = 32;
/// The most aliases in one YAML document.
pub const MAX_YAML_ALIASES: usize = 100;
/// The most bytes that anchors and aliases may copy in one YAML document.
pub const MAX_YAML_COPIED_BYTES: usize = 1024 * 1024;
/// The most bytes in all the files of a tree and its imports. A file counts once for each link to it.
pub const MAX_TREE_BYTES: u64 = 512 * 1024 * 1024;
/// The most declarations in a tree and its imports.
pub const MAX_DECLARATIONS: usize = 200_000;
/// The most files and folders that one load looks at.
pub const MAX_ENTRIES: usize = 2_000_000;
/// How many folders deep a tree or an import is read.
pub const MAX_FOLDER_DEPTH: usize = 16;
/// The most instructions that one template may run. An item of a list, or 64 bytes of text, counts as one.
pub const MAX_TEMPLATE_FUEL: u64 = 100_000;
/// How deep a template's values and calls may nest.
pub const MAX_TEMPLATE_DEPTH: usize = 32;
/// The most tokens in one tag of a template.
pub const MAX_TEMPLATE_TAG_TOKENS: usize = 256;
/// The most `elif` tags in one template.
pub const MAX_TEMPLATE_BRANCHES: usize = 100;
/// The most bytes of an OpenAPI document.
pub const MAX_API_BYTES: usize = 32 * 1024 * 1024;
