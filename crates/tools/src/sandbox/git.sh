#!/bin/sh
# Runs git on a copy of the index in which the files that the sandbox hides are marked as unchanged. Otherwise
# `git diff` would print them as deleted, and `git commit -a` would delete them.
here=/run/workforce
git=$here/git

folder=. option='' subcommand=''
for word; do
  case $option:$word in
    -C:/*) folder=$word option='' ;;
    -C:*) folder=$folder/$word option='' ;;
    -c:*) option='' ;;
    :-C | :-c) option=$word ;;
    :--git-dir* | :--work-tree*) break ;;
    :-*) ;;
    *) subcommand=$word; break ;;
  esac
done
case $subcommand in
  add | am | apply | checkout | cherry-pick | clean | commit | describe | diff | diff-files | diff-index | grep) ;;
  ls-files | merge | mv | pull | rebase | reset | restore | revert | rm | stage | stash | status | switch) ;;
  *) exec "$git" "$@" ;;
esac
top=$("$git" -C "$folder" rev-parse --show-toplevel 2>/dev/null)
if [ -n "${GIT_INDEX_FILE-}" ] || [ "$top" != "$(readlink $here/work-tree)" ]; then
  exec "$git" "$@"
fi

index=$("$git" -C "$top" rev-parse --absolute-git-dir)/index
work=$(mktemp -d) || exit
trap 'rm -rf "$work"' EXIT
export GIT_INDEX_FILE="$work/index"
[ ! -e "$index" ] || cp -p "$index" "$GIT_INDEX_FILE" || exit
entries() { "$git" -C "$top" ls-files --stage | cksum; }
mark() { "$git" -C "$top" update-index -z "$1" --stdin <"$work/marked"; }

# A file that the user has marked already has another tag than H, and keeps its mark.
xargs -0 "$git" -C "$top" --literal-pathspecs ls-files -z -t -- <$here/hidden | sed -z -n 's/^H //p' >"$work/marked"
mark --skip-worktree || exit
before=$(entries)
"$git" -c core.excludesFile=$here/ignored "$@"
status=$?

if [ "$(entries)" != "$before" ]; then
  mark --no-skip-worktree || exit
  (set -C && cat "$GIT_INDEX_FILE" >"$index.lock") && touch -r "$GIT_INDEX_FILE" "$index.lock" &&
    mv "$index.lock" "$index" || exit
fi
exit $status
