// The git steps that run in the sandbox, as one POSIX shell script each, since every spawn there has a price.
// Values arrive as arguments, never as script text. The mirror checks the result, so nothing here is trusted.

const PRELUDE = String.raw`
set -eu
start=$1 base=$2 base_name=$3 branch=$4 message=$5
export LC_ALL=C GIT_DIR="$PWD/.git" GIT_WORK_TREE="$PWD" GIT_LITERAL_PATHSPECS=1 GIT_EDITOR=true
git() {
  command git -c core.hooksPath=/dev/null -c core.fsmonitor=false -c core.quotePath=false -c color.ui=never \
    -c commit.gpgSign=false -c maintenance.auto=false "$@"
}
contains() { git merge-base --is-ancestor "$2" "$1"; }
merging() { [ -f .git/MERGE_HEAD ]; }
unmerged() { git diff --name-only --diff-filter=U; }

# Uncommitted changes to tracked files, each with its content's id.
changes() (
  cp -p .git/index .git/sluice-index
  export GIT_INDEX_FILE="$GIT_DIR/sluice-index"
  git add --update
  git diff-index --cached HEAD
)
# Runs git on the tracked files that are still as setup left them.
with_generated() {
  [ -s .git/sluice-generated ] || return 0
  paths=$(changes | grep -Fxf .git/sluice-generated | cut -f2)
  [ -z "$paths" ] || printf '%s\n' "$paths" | git "$@" --quiet HEAD --pathspec-from-file=-
}
# Leaves the merge open if it conflicts.
merge() {
  try() { git merge --quiet --ff --no-edit --no-verify -m "$2" "$1" >&2 || merging; }
  merging || try "$@" || { with_generated checkout; try "$@"; }
}

# An agent that was stopped may have died holding these.
rm -f .git/index.lock .git/sluice-index.lock .git/HEAD.lock ".git/refs/heads/$branch.lock"
`;

/** Excluding them also keeps them out of the agent's own `git add -A`. */
export const IGNORE_GENERATED = String.raw`${PRELUDE}
mkdir -p .git/info
git ls-files -z --others --exclude-standard --directory --no-empty-directory >.git/sluice-untracked
tr '\n\0' '\1\n' <.git/sluice-untracked | sed 's/[][*?\\ ]/\\&/g; s|^|/|' | tr '\1' '?' >>.git/info/exclude
changes >>.git/sluice-generated
`;

/** Prints the paths in conflict. */
export const MERGE_BASE = String.raw`${PRELUDE}
merge "$base" "Merge $base_name into $branch"
unmerged
`;

/** Prints the paths in conflict. */
export const RESUME = String.raw`${PRELUDE}
git update-ref "refs/remotes/origin/$base_name" "$base"
if ! contains HEAD "$start"; then
  if ! merging && git log --format=%T HEAD "^$start" | grep -Fxq "$(git rev-parse "$start^{tree}")"; then
    # The forge has these very files, in commits that were signed or reworded on their way out.
    git update-ref HEAD "$(git commit-tree -p "$start" -p HEAD -m "Continue $branch" 'HEAD^{tree}')"
  else
    merge "$start" "Merge what was pushed to $branch"
  fi
fi
unmerged
`;

/** Prints `conflicts` and their paths, or `rebase`, or `committed`, the head and three trees. */
export const COMMIT = String.raw`${PRELUDE}
if [ -d .git/rebase-merge ] || [ -d .git/rebase-apply ]; then echo rebase; exit; fi

# An agent that only went to look at an older commit or the base left its work on the branch.
ref=refs/heads/$branch
if ! merging && [ "$(git symbolic-ref --quiet HEAD)" != "$ref" ] && git show-ref --quiet --verify "$ref"; then
  if contains "$ref" HEAD || contains "$base" HEAD; then git checkout --quiet "$branch" --; fi
fi

if merging || [ -n "$(git ls-files --unmerged; git rev-list --merges HEAD "^$start" "^$base")" ]; then
  marked() { git diff --name-only --no-renames -G'^(<<<<<<<|>>>>>>>) ' "$1" -- | uniq; }
  conflicts=$(
    # Markers that neither side had.
    { marked "$start"; marked "$base"; } | sort | uniq -d
    # Conflicts in binary files, and those with a deletion, have no markers.
    git ls-files --unmerged --eol | grep 'w/-text' | cut -f3
    git ls-files --unmerged | awk -F'\t' '{ stages[$2] = stages[$2] substr($1, length($1)) }
      END { for (path in stages) if (stages[path] ~ /^1[23]$/) print path }' |
      while IFS= read -r path; do [ ! -e "$path" ] || printf '%s\n' "$path"; done
  )
  if [ -n "$conflicts" ]; then printf 'conflicts\n%s\n' "$conflicts"; exit; fi
fi

git add --all
with_generated reset
if merging || ! git diff --cached --quiet; then git commit --quiet --no-verify -m "$message" >&2; fi

# Nothing is ever forced, so after an amend, reset or rebase the files go on top of what the forge has.
fork=$(git merge-base HEAD "$base")
if ! contains HEAD "$start"; then
  set -- -p "$start"
  contains "$start" "$fork" || set -- "$@" -p "$fork"
  git update-ref HEAD "$(git commit-tree "$@" -m "$message" 'HEAD^{tree}')"
  fork=$(git merge-base HEAD "$base")
fi
git update-ref "$ref" HEAD
git symbolic-ref HEAD "$ref"
echo committed
git rev-parse HEAD 'HEAD^{tree}' "$start^{tree}" "$fork^{tree}"
`;

/** Prints the bundle, or nothing if there is no new commit. */
export const BUNDLE = String.raw`${PRELUDE}
count=$(git rev-list --count HEAD "^$start" "^$base")
[ "$count" = 0 ] || git bundle create --quiet - HEAD "^$start" "^$base"
`;
