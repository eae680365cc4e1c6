//! The restrictions from other products' files that bind a run: its worker's, its skills', and its callers'.

use workforce_roster::{Guards, pattern_matches};

use super::Reach;
use crate::tool::ToolSpec;
use crate::tool::names::picks_any;
use crate::wording;

impl Reach {
    /// The guards in force.
    pub fn guards(&self) -> impl Iterator<Item = &Guards> {
        let above = self.context.chain.iter().filter_map(|id| self.world.profile(id));
        above.chain([&self.profile]).map(|profile| &profile.policy.guards).chain(self.skill_guards())
    }

    /// Those of the skills that are in its prompt, or that this turn has loaded.
    pub(super) fn skill_guards(&self) -> impl Iterator<Item = &Guards> {
        let skills = &self.library().skills;
        let loaded = self.context.loaded.iter().filter_map(|name| skills.nearest(name, &self.profile.scopes));
        loaded.chain(self.profile.active_skills(self.library())).map(|number| &skills.items[number].guards)
    }

    /// Whether a skill takes away the tool `name`, which follows from reach.
    pub(super) fn skill_denies(&self, name: &str) -> bool {
        self.skill_guards().any(|guards| guards.denied_tools.iter().any(|denied| denied == name))
    }

    pub(super) fn guards_allow(&self, tool: &ToolSpec) -> bool {
        let names = tool.names();
        let denies =
            |guards: &Guards| (guards.read_only && tool.has_effects()) || picks_any(&guards.denied_tools, &names);
        !self.guards().any(denies)
    }

    /// Whether a person must look at `command`, since it may do what is denied. It is an error if it plainly does.
    pub(super) fn vet_command(&self, command: &str) -> Result<bool, String> {
        let mut needs_a_look = false;
        for guards in self.guards() {
            // What files a command touches cannot be told from its text.
            needs_a_look |= !guards.denied_reads.is_empty() || !guards.denied_writes.is_empty();
            for pattern in guards.denied_commands.iter() {
                match find_command(pattern, command) {
                    Found::AtStart => return Err(wording::denied_command(pattern)),
                    Found::Perhaps => needs_a_look = true,
                    Found::Nowhere => {}
                }
            }
        }
        Ok(needs_a_look)
    }
}

#[derive(Debug, PartialEq)]
enum Found {
    /// One of the line's commands matches.
    AtStart,
    /// Its program is named later in one, as after `sudo` or `sh -c`, or the shell computes some of the line.
    Perhaps,
    Nowhere,
}

fn find_command(pattern: &str, line: &str) -> Found {
    let program = pattern.split_whitespace().next().unwrap_or_default();
    let unquoted = line.replace(['"', '\'', '\\'], "");
    let mut found = if line.contains(['$', '`']) { Found::Perhaps } else { Found::Nowhere };
    for command in unquoted.split([';', '&', '|', '\n', '(', ')', '`']) {
        let words: Vec<&str> = command.split_whitespace().collect();
        // `rm *` covers a bare `rm` too.
        let spaced = words.join(" ");
        if pattern_matches(pattern, &spaced) || pattern_matches(pattern, &format!("{spaced} ")) {
            return Found::AtStart;
        }
        if words.iter().filter_map(|word| word.rsplit('/').next()).any(|name| pattern_matches(program, name)) {
            found = Found::Perhaps;
        }
    }
    found
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_denied_command_is_refused_or_put_to_a_person() {
        for (pattern, line, expected) in [
            ("rm *", "rm -rf build", Found::AtStart),
            ("rm *", "rm", Found::AtStart),
            ("rm *", "make && 'rm'   x", Found::AtStart),
            ("rm *", "echo $(rm x)", Found::AtStart),
            ("rm *", "sudo /bin/rm x", Found::Perhaps),
            ("rm *", "sh -c \"rm x\"", Found::Perhaps),
            ("rm *", "a=r; ${a}m x", Found::Perhaps),
            ("git push *", "git -C . push", Found::Perhaps),
            ("rm *", "rmdir x; cargo fmt", Found::Nowhere),
        ] {
            assert_eq!(find_command(pattern, line), expected, "{line}");
        }
    }
}
