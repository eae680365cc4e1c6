macro_rules! codes {
    ($($variant:ident $name:literal $explanation:literal)*) => {
        /// A kind of problem. Its name is stable.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub enum Code {
            $(#[doc = $explanation] $variant,)*
        }

        impl Code {
            /// Every code.
            pub const ALL: &[Self] = &[$(Self::$variant),*];

            /// The name, in kebab-case.
            pub fn as_str(self) -> &'static str {
                match self {
                    $(Self::$variant => $name,)*
                }
            }

            /// What it means, in Markdown.
            pub fn explanation(self) -> &'static str {
                match self {
                    $(Self::$variant => $explanation,)*
                }
            }
        }
    };
}

codes! {
    MissingRoot "missing-root" "The root folder does not exist, and nothing is imported."
    RootHoldsHome "root-holds-home" "The root is the home folder or one above it, so no project folder would keep that out of reach."
    MissingImport "missing-import" "An import folder does not exist."
    EmptyImport "empty-import" "An import folder holds no skill, or no agent."
    ImportChanged "import-changed" "An import differs from its `digest`, and is kept out. The message has its present digest."
    UnknownProfile "unknown-profile" "`--profile` names no table under `[profile]`."
    Unreadable "unreadable" "A file or folder cannot be read, or a link leads nowhere."
    InvalidEncoding "invalid-encoding" "A file is neither UTF-8 nor UTF-16 with a byte order mark."
    OverLimit "over-limit" "A file, its front matter or the tree is over a limit, which the message names."
    InvalidFence "invalid-fence" "The `---` lines around the front matter are missing, mistyped or not at the top."
    MergeConflict "merge-conflict" "A file holds git's conflict markers, outside a block of code. Its last good version stays in use."
    InvalidYaml "invalid-yaml" "The front matter is not YAML, and no safe repair makes it so."
    RepairedYaml "repaired-yaml" "The front matter is not YAML, but its meaning is plain. `check --fix` rewrites it."
    CutByComment "cut-by-comment" "YAML reads ` #` as the start of a comment, so a text lost its end. `check --fix` quotes it."
    InvalidConfig "invalid-config" "`workforce.toml`, or an agent of Codex, is not TOML."
    InvalidValue "invalid-value" "A key has a value of the wrong kind. Where the key restricts something, the file stays out."
    DuplicateKey "duplicate-key" "A key is given twice, in any spelling. Where the key restricts something, the file stays out."
    UnknownKey "unknown-key" "A key is not known. Where it looks like a key that restricts something, the file stays out."
    IgnoredKey "ignored-key" "A key is known, but has no effect where it stands."
    MissingDescription "missing-description" "There is no `description`, so the body's first sentence stands in."
    EmptyFile "empty-file" "A declaration has neither keys nor a body."
    InvalidTable "invalid-table" "A quote in a CSV file is never closed, so its rows cannot be told apart."
    InvalidPdf "invalid-pdf" "A PDF is damaged, or is no PDF."
    EncryptedPdf "encrypted-pdf" "A PDF does not open without a password."
    ScannedPdf "scanned-pdf" "A PDF has no text that can be read. Where only some pages have none, the others are loaded, with a note."
    FileNameCase "file-name-case" "WORKER.md, TEAM.md or SKILL.md is spelt in another case. It is loaded."
    InvalidName "invalid-name" "A name cannot be an id: it holds a dot or a special character, or it is reserved."
    MissingFile "missing-file" "A worker's or a skill's folder lacks its WORKER.md or SKILL.md."
    MisplacedFile "misplaced-file" "A declaration stands where the tree does not look for it."
    StrayFile "stray-file" "A file or folder is no part of the layout, and is not loaded."
    DuplicateId "duplicate-id" "Two files have one id. The tree wins over imports, and otherwise the first in path order."
    SharedName "shared-name" "A table or a PDF has the name of another resource, so its id keeps its extension."
    ShadowedSkill "shadowed-skill" "One skill name stands at two levels, and the nearer one wins."
    ForkedSkill "forked-skill" "A skill with `context: fork` is left out, since only inline skills can be loaded."
    OwnerKeptOut "owner-kept-out" "A file is left out because its team or worker is."
    LinkCycle "link-cycle" "A link leads to a folder that holds it, and is not followed."
    LinkEscapes "link-escapes" "A resource or a bundled file links out of its root, and is refused."
    NeedsTrust "needs-trust" "A setting or a link is off until `workforce trust`."
    ToolPattern "tool-pattern" "A pattern such as `Bash(git add:*)` cannot be enforced, so it grants nothing and restricts the whole tool."
    InvalidTemplate "invalid-template" "A body with `template: true` does not render."
    BrokenLink "broken-link" "A relative link in a skill names no file, or a `resource://` or `skill://` link names nothing in that file's reach."
    ReloadFailed "reload-failed" "A save cannot be taken up, because the state cannot be written. The last good version stays."
    InvalidCases "invalid-cases" "A `cases.yaml` cannot be read, or a case in it cannot be run."
    UnknownFlow "unknown-flow" "`flow` names a flow that the app did not register."
    FlowNotAllowed "flow-not-allowed" "The app does not let workers in this folder choose that flow."
    InvalidFlowKeys "invalid-flow-keys" "The flow refused the values of its own keys."
    SkillsUnreachable "skills-unreachable" "Loadable skills are neither in the prompt nor behind `discover`."
    UnknownTool "unknown-tool" "A tool does not exist or is not granted."
    UnknownSkill "unknown-skill" "A named skill is not in the worker's reach."
    SkillLacksTool "skill-lacks-tool" "A skill has scripts, or names a tool under `allowed-tools`, and none of its workers holds the tool for that."
    UnknownDelegate "unknown-delegate" "A named worker does not exist, or cannot be delegated to."
    UnknownCaller "unknown-caller" "An item of `callers` matches no worker."
    InvalidRename "invalid-rename" "`renamedFrom` names a worker that still exists, or one that another worker names too."
    UnknownResource "unknown-resource" "A named resource is not in the worker's reach."
    UnknownDomain "unknown-domain" "`discover` names a domain that the flow does not carry."
    UnknownModel "unknown-model" "A model is neither an alias nor `provider/model` with a known provider."
    ModelNotAllowed "model-not-allowed" "A worker names a model that `limits.models` does not allow, and is kept out."
    EmptyPattern "empty-pattern" "A `*` pattern matches nothing."
    RestrictionMatchesNothing "restriction-matches-nothing" "An item of `approve` or of a list of denied tools matches no tool, so it restricts nothing."
    InvalidSchema "invalid-schema" "`input` or `output` is not a valid JSON Schema."
    UnreachableWorker "unreachable-worker" "Its tools with side effects keep every other worker from delegating to this one. It is a note if some still can."
    LookAlike "look-alike" "Ranking cannot tell two descriptions apart."
    CatalogOverBudget "catalog-over-budget" "The list of skills in a worker's prompt is over its budget."
    LimitNotRaised "limit-not-raised" "A file asks for a higher limit than the app allows. The app's limit holds."
    MissingPrice "missing-price" "A cost limit is set for a model that has no price."
    TriggerOff "trigger-off" "A trigger starts nothing, since `[triggers]` does not allow its worker, or names no secret for its webhook."
    NoDelegates "no-delegates" "A coordinator has nobody to route to."
}
