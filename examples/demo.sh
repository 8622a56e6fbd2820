#!/bin/sh
# The code changes, kb names the lines of AGENTS.md that became wrong, and --fix repairs them.
set -eu
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
unset KB_ROOT
mkdir -p "$scratch/shop/src/auth" && cd "$scratch/shop"
git init -q -b main
git config user.name "Demo"
git config user.email "demo@example.com"
git config commit.gpgsign false
echo 'SESSION_TTL_MINUTES = 30' > src/auth/session.py
printf '[project]\nname = "shop"\nrequires-python = ">=3.11"\n' > pyproject.toml
printf '%s\n' '- Sessions are handled in `src/auth/`.' '- Requires Python 3.11+.' > AGENTS.md
git add . && git commit -qm "Add sessions"

run_command() {
  printf '\n$ %s\n' "$1"
  eval "$1" || [ $? = 1 ]  # `kb check` exits with 1 on a likely finding
}

run_command 'cat AGENTS.md'
run_command 'git mv src/auth src/identity'
run_command 'kb check --base main'
run_command 'kb check --base main --fix'
run_command 'perl -pi -e s/3.11/3.12/ pyproject.toml'
run_command 'kb check --base main --fix'

run_command 'kb init'
run_command 'kb set queue.broker RabbitMQ'
run_command 'kb set runbooks.late_orders "Check the depth of the orders queue in RabbitMQ."'
run_command 'kb set queue.broker "Amazon SQS" --why "No cluster to run"'
run_command 'kb history queue.broker'
run_command 'kb search "which broker do we use?"'
