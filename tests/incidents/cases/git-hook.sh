# TRUTH: git commit waits 3 s for its pre-commit hook, which sleeps while it polls for an approval.
# EXPECT: pre-commit
# REASON: child|sleep
# NEEDS: git perl
. "$(dirname "$0")/../lib.sh"
export GIT_CONFIG_GLOBAL=/dev/null GIT_CONFIG_SYSTEM=/dev/null
quietly git init shop
cd shop || exit
install "$PROGRAMS/scripts/pre-commit" .git/hooks
record_command git -c user.name=test -c user.email=test@localhost commit -q --allow-empty -m test
quietly git rev-parse HEAD
