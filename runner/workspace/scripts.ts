// The git steps that run in the sandbox, as one POSIX shell script each, since every spawn there has a price.
// Values arrive as arguments, never as script text. The mirror checks the result, so nothing here is trusted.

const PRELUDE = String.raw`
set -eu
start=$1 base=$2 base_name=$3 branch=$4
shift 4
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
submodule_edits() {
  [ ! -f .gitmodules ] || git submodule --quiet foreach --recursive 'git diff HEAD' | cksum
}
# Leaves the merge open if it conflicts.
merge() {
  try() { git merge --quiet --ff --no-edit --no-verify -m "$2" "$1" >&2 || merging; }
  merging || try "$@" || { with_generated checkout; try "$@"; }
}

# Applies what commit $2 changed since $1, and leaves it uncommitted, with any conflicts.
apply() {
  try() { git merge-recursive "$1" -- HEAD "$2" >&2 || [ -n "$(unmerged)" ]; }
  git update-index -q --refresh || true
  try "$@" || { with_generated checkout; try "$@"; }
}
stage() { git add --all; with_generated reset; }

# An agent that was stopped may have died holding these.
rm -f .git/index.lock .git/sluice-index.lock .git/HEAD.lock ".git/refs/heads/$branch.lock"
`;

/** Excluding them also keeps them out of the agent's own `git add -A`. */
const IGNORE_UNTRACKED = String.raw`${PRELUDE}
mkdir -p .git/info
git ls-files -z --others --exclude-standard --directory --no-empty-directory >.git/sluice-untracked
tr '\n\0' '\1\n' <.git/sluice-untracked | sed 's/[][*?\\ ]/\\&/g; s|^|/|' | tr '\1' '?' >>.git/info/exclude
submodule_edits >.git/sluice-submodules
`;

export const AFTER_SETUP = String.raw`${IGNORE_UNTRACKED}
changes >.git/sluice-generated
# Untracked files that are newer than this mark are the agent's.
: >.git/sluice-ready
`;

/** Tracked files are put back. What `verify` makes of one may be just what the agent has yet to commit. */
export const AFTER_VERIFY = String.raw`${IGNORE_UNTRACKED}
touch .git/sluice-generated
paths=$(changes | grep -vFxf .git/sluice-generated | cut -f2)
[ -z "$paths" ] || printf '%s\n' "$paths" | git checkout --quiet HEAD --pathspec-from-file=-
`;

/** Applies what commit $2 changed since $1. Prints the paths in conflict. */
export const APPLY_KEPT = String.raw`${PRELUDE}
apply "$1" "$2"
unmerged
`;

/** Merges the base in, after the commit $1 if one is given. Prints the paths in conflict. */
export const MERGE_BASE = String.raw`${PRELUDE}
[ $# = 0 ] || merge "$1" "Continue $branch"
merge "$base" "Merge $base_name into $branch"
unmerged
`;

/** Prints the paths in conflict. */
export const RESUME = String.raw`${PRELUDE}
git update-ref "refs/remotes/origin/$base_name" "$base"
began=$(cat .git/sluice-start 2>/dev/null || echo "$start")
if ! contains "$start" "$began"; then
  # A person has taken commits out of what this clone began from. Only the agent's own changes are carried over.
  stage
  work=$(git commit-tree -p HEAD -m Work "$(git write-tree)")
  git checkout --quiet --force -B "$branch" "$start"
  apply "$began" "$work"
elif ! contains HEAD "$start"; then
  if ! merging && git log --format=%T HEAD "^$start" | grep -Fxq "$(git rev-parse "$start^{tree}")"; then
    # The forge has these very files, in commits that were signed or reworded on their way out.
    git update-ref HEAD "$(git commit-tree -p "$start" -p HEAD -m "Continue $branch" 'HEAD^{tree}')"
  else
    merge "$start" "Merge what was pushed to $branch"
  fi
fi
echo "$start" >.git/sluice-start
unmerged
`;

/**
 * Commits with the message $1, and runs the repository's hooks unless $2 is `skip`. Prints `rebase`; or `conflicts` and
 * their paths; or `hooks` and their output; or `committed`, the head, and lines that each begin with what they are.
 */
export const COMMIT = String.raw`${PRELUDE}
message=$1 hooks=$2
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

commit() (
  if [ "$hooks" = skip ]; then git commit --quiet --no-verify -m "$message"; exit; fi
  unset LC_ALL GIT_DIR GIT_WORK_TREE GIT_LITERAL_PATHSPECS
  command git -c commit.gpgSign=false commit --quiet -m "$message"
)
stage
added=$(git diff --cached --name-only --no-renames --diff-filter=A)
if merging || ! git diff --cached --quiet; then
  staged=$(git write-tree)
  # A formatter's hook mends the files and fails, so that a person looks at them. The second try passes.
  if ! output=$(commit 2>&1) && { stage; [ "$(git write-tree)" = "$staged" ] || ! output=$(commit 2>&1); }; then
    printf 'hooks\n%s\n' "$output"
    exit
  fi
fi

# Nothing is ever forced, so after an amend, reset or rebase the files go on top of what the forge has.
if git show-ref --quiet --verify "$ref" && ! contains HEAD "$ref" && ! contains "$start" "$ref"; then
  # The agent has left commits on the issue's branch for another, which is about to take its place.
  git update-ref "$ref-earlier" "$ref"
fi
if ! contains HEAD "$start"; then
  fork=$(git merge-base HEAD "$base")
  set -- -p "$start"
  contains "$start" "$fork" || set -- "$@" -p "$fork"
  git update-ref HEAD "$(git commit-tree "$@" -m "$message" 'HEAD^{tree}')"
fi
git update-ref "$ref" HEAD
git symbolic-ref HEAD "$ref"
head=$(git rev-parse HEAD)
printf 'committed\n%s\n' "$head"
[ -z "$added" ] || printf '%s\n' "$added" | sed 's/^/added /'
[ ! -f .git/sluice-generated ] || sed 's/^[^ ]* [^ ]* [^ ]* \([^ ]*\) [A-Z]*./generated \1 /' .git/sluice-generated
git for-each-ref --format='stray %(refname:short)' --no-merged HEAD --no-merged "$base" refs/heads refs/stash
[ ! -d .git/worktrees ] || git worktree list --porcelain | sed -n '1d; s/^worktree /stray the worktree /p'
# Commits that the agent made on no branch, and then moved away from.
left=$(sed -n 's/.*checkout: moving from \([0-9a-f]\{40,\}\) to .*/\1/p' .git/logs/HEAD 2>/dev/null || true)
[ -z "$left" ] || git rev-list --max-count=1 $left --not --all "$start" | sed 's/^/stray commit /'
if [ -f .gitmodules ]; then
  before=$(cat .git/sluice-submodules 2>/dev/null || cksum </dev/null)
  [ "$(submodule_edits)" = "$before" ] || echo submodule edited
fi
`;

/**
 * The large files have been removed by now, and tracked ones among them come back as they were committed. Of the
 * new files and folders, the smallest 8 MiB stay. Prints the largest of the others.
 */
export const SHED_BULK = String.raw`${PRELUDE}
git clean -ffdXq
missing=$(git diff --name-only --diff-filter=D)
[ -z "$missing" ] || printf '%s\n' "$missing" | git reset --quiet HEAD --pathspec-from-file=-
git ls-files -z --deleted | git checkout-index -z --stdin
bulk=$(git ls-files -z --others --directory | xargs -0 du -sk -- /dev/null | sort -n |
  awk '(kib += $1) > 8192 { sub(/^[0-9]+\t/, ""); print }')
printf %s "$bulk" | tr '\n' '\0' | xargs -0 rm -rf --
printf '%s\n' "$bulk" | tail -n 20
`;

/** Prints the LFS object $1, if the clone has it. */
export const LFS_OBJECT = String.raw`${PRELUDE}
cat .git/lfs/objects/*/*/"$1" 2>/dev/null || true
`;

/** Prints the files that the agent made and no commit has. A folder of packages or a cache is printed as one. */
export const UNCOMMITTED = String.raw`${PRELUDE}
[ -e .git/sluice-ready ] && mark=.git/sluice-ready || mark=.git/objects/info/alternates
others='git ls-files --others --directory --no-empty-directory'
{
  $others -z
  [ ! -f .gitmodules ] || git submodule --quiet foreach --recursive "$others"' | sed "s|^|$displaypath/|"' | tr '\n' '\0'
} | xargs -0 sh -c '
  for path; do
    find "./$(dirname -- "$path")/$(basename -- "$path")" -type d \( -name node_modules -o -name .venv -o -name __pycache__ \
      -o -name ".*cache" -o -name .tox -o -name target -o -name .gradle -o -name .next \) -newer "$0" -prune -print \
      -o -type d \( -name node_modules -o -name .venv -o -name target \) -prune -o -type f -newer "$0" -print
  done' "$mark" | sed 's|^\(\./\)*||'
`;

/** Prints a tar archive of the files of at most 1 MB among its arguments. It looks into folders only if absolute. */
export const ARCHIVE = String.raw`${PRELUDE}
for path; do
  case $path in
    /*) find -H "$path" -type f -size -2049 || true ;;
    *) find "./$path" -prune -type f -size -2049 || true ;;
  esac
done >.git/sluice-archive
[ ! -s .git/sluice-archive ] || tar -cf - -T .git/sluice-archive
`;

/** Prints the bundle, or nothing if there is no new commit. */
export const BUNDLE = String.raw`${PRELUDE}
count=$(git rev-list --count HEAD "^$start" "^$base")
[ "$count" = 0 ] || git bundle create --quiet - HEAD "^$start" "^$base"
`;
