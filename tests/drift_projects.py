"""Small projects in six ecosystems, as mappings from path to content."""

PYTHON = {
    ".gitignore": "dist/\n.env\n",
    "pyproject.toml": """[project]
name = "shop"
version = "1.4.0"
requires-python = ">=3.10"
dependencies = ["requests>=2.31", "pydantic>=2.5"]

[project.scripts]
shopctl = "shop.cli:main"

[dependency-groups]
dev = ["mypy>=1.8", "pytest>=8"]

[tool.poe.tasks]
seed = "python -m shop.seeding"
cover = "pytest --cov"
""",
    "Makefile": """lint:
\truff check .

typecheck:
\tmypy src

test:
\tpytest --maxfail=1 tests
""",
    "config/default.yaml": "cache:\n  max_entries: 500\n  backend: redis\nlog_level: info\n",
    "scripts/release.sh": "#!/bin/sh\nset -e\nuv build\nuv publish\n",
    "docs/testing.md": "# Testing\n\n## Fixtures\n\nEach test has its own database.\n",
    "src/shop/__init__.py": "",
    "src/shop/auth/session.py": """class SessionStore:
    def load_session(self, token):
        return self.rows[token]

    def purge_expired(self):
        self.rows.clear()
""",
    "src/shop/auth/tokens.py": "def sign_token(payload):\n    return hash(payload)\n",
    "src/shop/billing.py": """def compute_total(items):
    return sum(item.price for item in items)


def format_invoice(order):
    return f"Invoice {order.number}"
""",
    "src/shop/settings.py": """import os

DATABASE_URL = os.environ["SHOP_DATABASE_URL"]
REQUEST_TIMEOUT_SECONDS = 120
MAX_RETRIES = 3
MAX_UPLOAD_BYTES = 10 * 1024 * 1024
""",
    "src/shop/cli.py": """import argparse


def main():
    parser = argparse.ArgumentParser(prog="shopctl")
    parser.add_argument("--dry-run", action="store_true", help="Print the plan")
    commands = parser.add_subparsers()
    commands.add_parser("reindex", help="Rebuild the search index")
    commands.add_parser("serve", help="Start the server")
    return parser.parse_args()
""",
    "src/shop/api.py": """from fastapi import FastAPI

app = FastAPI()


@app.get("/api/orders/{order_id}")
def get_order(order_id):
    return {"id": order_id}
""",
    "tests/test_billing.py": "def test_empty_cart():\n    assert sum([]) == 0\n",
}

TYPESCRIPT = {
    ".nvmrc": "20\n",
    "package.json": """{
  "name": "storefront",
  "packageManager": "npm@10.2.0",
  "scripts": {
    "dev": "vite",
    "test:unit": "jest --runInBand",
    "build": "tsc -b"
  },
  "dependencies": {
    "moment": "^2.30.0",
    "react": "^18.2.0"
  },
  "devDependencies": {
    "jest": "^29.7.0",
    "vite": "^5.0.0"
  }
}
""",
    "package-lock.json": '{"name": "storefront", "lockfileVersion": 3}\n',
    "vite.config.ts": "export default {\n  server: {\n    port: 5173,\n  },\n};\n",
    "src/hooks/useCart.ts": """export function useCart() {
  const items = readItems();
  const total = items.length;
  return { items, total };
}
""",
    "src/components/Button.tsx": "export const Button = () => <button />;\n",
    "src/legacy/format.js": "export const formatPrice = (cents) => cents / 100;\n",
    "src/server.ts": """const apiKey = process.env.STRIPE_SECRET_KEY;
const POLL_INTERVAL_MS = 5000;
app.get("/healthz", (request, response) => response.send("ok"));
app.post("/api/checkout", createCheckout);
""",
}

MONOREPO = {
    "package.json": '{"name": "root", "private": true}\n',
    "pnpm-workspace.yaml": "packages:\n  - packages/*\n",
    **{
        f"packages/{name}/package.json": f"""{{
  "name": "@shop/{name}",
  "scripts": {{
    "codegen": "node generate-{name}.js",
    "build": "tsc"
  }},
  "dependencies": {{
    "react": "^18.2.0"
  }}
}}
"""
        for name in ("web", "admin")
    },
    "packages/web/src/client.ts": "export function createClient() {\n  return fetch;\n}\n",
    "packages/admin/src/client.ts": "export const createClient = (token) => new Admin(token);\n",
}

GO = {
    "go.mod": """module example.com/relay

go 1.22

require (
\tgithub.com/sirupsen/logrus v1.9.3
\tgithub.com/spf13/cobra v1.8.0
)
""",
    "Taskfile.yml": """version: '3'
tasks:
  generate:
    cmds:
      - go generate ./...
  vet:
    cmds:
      - go vet ./...
""",
    "cmd/relay/main.go": """package main

var address = flag.String("listen-addr", ":8080", "address to listen on")
var token = os.Getenv("RELAY_TOKEN")

var migrateCommand = &cobra.Command{
\tUse:   "migrate",
\tShort: "Apply schema changes",
}
""",
    "internal/queue/queue.go": """package queue

const shutdownTimeout = 30 * time.Second

func NewWorkerPool(size int) *Pool {
\treturn &Pool{size: size}
}
""",
}

RUST = {
    "Cargo.toml": '[workspace]\nmembers = ["crates/*"]\n',
    "rust-toolchain.toml": '[toolchain]\nchannel = "1.78.0"\n',
    "justfile": "fmt:\n    cargo fmt --all\n\nsnapshots:\n    cargo insta review\n",
    "mise.toml": '[tasks.audit]\nrun = "cargo deny check"\n',
    "crates/core/Cargo.toml": """[package]
name = "ledger-core"
version = "0.3.0"

[features]
simd = []

[dependencies]
anyhow = "1"
serde = "1"
""",
    "crates/core/src/lib.rs": "pub mod parser;\n",
    "crates/core/src/parser.rs": """pub enum ParseError {
    UnexpectedEof,
    InvalidAmount,
}

pub fn parse_entry(input: &str) -> Result<Entry, ParseError> {
    Entry::try_from(input)
}
""",
    "crates/core/src/main.rs": """#[derive(Parser)]
struct Arguments {
    #[arg(long)]
    output_format: String,
}
""",
}

RUBY = {
    ".ruby-version": "3.2.2\n",
    "Gemfile": 'source "https://rubygems.org"\ngem "rails", "~> 7.1"\ngem "sidekiq"\n',
    "lib/tasks/data.rake": """namespace :data do
  task backfill: :environment do
    Order.find_each(&:save!)
  end
end
""",
    "app/services/refund.rb": """module Billing
  class RefundService
    def refundable?
      order.paid?
    end
  end
end
""",
}

JVM = {
    "build.gradle.kts": """java {
    toolchain {
        languageVersion = JavaLanguageVersion.of(17)
    }
}

tasks.register<Test>("integrationTest") {
    useJUnitPlatform()
}
""",
    "src/main/resources/application.properties": "server.port=8081\nshop.cache.ttl=60\n",
    "src/main/java/com/example/orders/OrderService.java": """package com.example.orders;

public class OrderService {
    private final Repository repository;

    public Order findByNumber(String number) {
        return repository.get(number);
    }
}
""",
}
