"""Symbols, modules, environment variables, config keys and routes, after a code change."""

import pytest

from tests.drift_cases import (
    add_file,
    assert_case,
    delete_file,
    make_case,
    move_path,
    replace_text,
)
from tests.drift_projects import GO, JVM, MONOREPO, PYTHON, RUBY, RUST, TYPESCRIPT

BILLING = "src/shop/billing.py"
SETTINGS = "src/shop/settings.py"
TOTAL_FUNCTION = "def compute_total(items):\n    return sum(item.price for item in items)\n"
DELETE_TOTAL = replace_text(TOTAL_FUNCTION, "", BILLING)
RENAME_TOTAL = replace_text("compute_total", "sum_prices", BILLING)
JAVA_DIRECTORY = "src/main/java/com/example"
JAVA_SERVICE = f"{JAVA_DIRECTORY}/orders/OrderService.java"

BROKEN_CASES = [
    make_case(
        "python-function",
        PYTHON,
        RENAME_TOTAL,
        "Call `compute_total(items)` for prices.",
        {1: ("compute_total", "sum_prices")},
    ),
    make_case(
        "prose-function",
        PYTHON,
        DELETE_TOTAL,
        "All prices go through compute_total() first.",
        {1: None},
    ),
    make_case(
        "python-method",
        PYTHON,
        replace_text("load_session", "fetch_session", "src/shop/auth/session.py"),
        "Use `SessionStore.load_session`.",
        {1: ("load_", "fetch_")},
    ),
    make_case(
        "name-left-in-changelog",
        PYTHON,
        [RENAME_TOTAL, add_file("CHANGELOG.md", "- Rename `compute_total`.\n")],
        "Use `compute_total`.",
        {1: ("compute_total", "sum_prices")},
    ),
    make_case(
        "python-module",
        PYTHON,
        move_path(BILLING, "src/shop/invoices.py"),
        "```python\nfrom shop.billing import compute_total\n```",
        {2: ("billing", "invoices")},
    ),
    make_case(
        "typescript-hook",
        TYPESCRIPT,
        replace_text("useCart", "useBasket", "src/hooks/useCart.ts"),
        "Don't read storage directly; use `useCart()` instead.",
        {1: ("useCart", "useBasket")},
    ),
    make_case(
        "go-qualified",
        GO,
        replace_text("NewWorkerPool", "NewPool", "internal/queue/queue.go"),
        "Create workers with `queue.NewWorkerPool`.",
        {1: ("WorkerPool", "Pool")},
    ),
    make_case(
        "rust-variant",
        RUST,
        replace_text("UnexpectedEof", "Truncated", "crates/core/src/parser.rs"),
        "Short input gives `ParseError::UnexpectedEof`.",
        {1: ("UnexpectedEof", "Truncated")},
    ),
    make_case(
        "ruby-class",
        RUBY,
        replace_text("RefundService", "Refunder", "app/services/refund.rb"),
        "Refunds use `Billing::RefundService`.",
        {1: ("RefundService", "Refunder")},
    ),
    make_case(
        "ruby-predicate",
        RUBY,
        replace_text("refundable?", "eligible?", "app/services/refund.rb"),
        "Check `RefundService#refundable?` first.",
        {1: ("refundable", "eligible")},
    ),
    make_case(
        "java-method",
        JVM,
        replace_text("findByNumber", "getByNumber", JAVA_SERVICE),
        "Use `OrderService#findByNumber`.",
        {1: ("findBy", "getBy")},
    ),
    make_case(
        "java-package",
        JVM,
        [
            replace_text("example.orders", "example.sales", JAVA_SERVICE),
            move_path(f"{JAVA_DIRECTORY}/orders", f"{JAVA_DIRECTORY}/sales"),
        ],
        "Services are in `com.example.orders`.",
        {1: ("orders", "sales")},
    ),
    make_case(
        "python-environment",
        PYTHON,
        replace_text("SHOP_DATABASE_URL", "SHOP_DSN", SETTINGS),
        "```sh\nexport SHOP_DATABASE_URL=sqlite://\n```",
        {2: ("DATABASE_URL", "DSN")},
    ),
    make_case(
        "node-environment",
        TYPESCRIPT,
        replace_text("STRIPE_SECRET_KEY", "PAYMENT_KEY", "src/server.ts"),
        "Set STRIPE_SECRET_KEY in your shell.",
        {1: ("STRIPE_SECRET", "PAYMENT")},
    ),
    make_case(
        "go-environment",
        GO,
        replace_text('var token = os.Getenv("RELAY_TOKEN")\n', "", "cmd/relay/main.go"),
        "The server needs `$RELAY_TOKEN`.",
        {1: None},
    ),
    make_case(
        "yaml-key",
        PYTHON,
        replace_text("max_entries", "capacity", "config/default.yaml"),
        "Tune `cache.max_entries` under load.",
        {1: ("max_entries", "capacity")},
    ),
    make_case(
        "properties-key",
        JVM,
        replace_text("cache.ttl", "cache.expiry", "src/main/resources/application.properties"),
        "Lower `shop.cache.ttl` in tests.",
        {1: ("ttl", "expiry")},
    ),
    make_case(
        "express-route",
        TYPESCRIPT,
        replace_text("/api/checkout", "/api/payments", "src/server.ts"),
        "The cart calls `POST /api/checkout`.",
        {1: ("checkout", "payments")},
    ),
    make_case(
        "route-in-url",
        TYPESCRIPT,
        replace_text("/healthz", "/livez", "src/server.ts"),
        "Probe with `curl http://localhost:5173/healthz`.",
        {1: ("healthz", "livez")},
    ),
]

VALID_CASES = [
    make_case(
        "function-moved",
        PYTHON,
        [DELETE_TOTAL, add_file("src/shop/totals.py", TOTAL_FUNCTION)],
        "Use `compute_total`.",
    ),
    make_case(
        "function-alias",
        PYTHON,
        replace_text(
            "def compute_total(",
            "compute_total = lambda items: sum_prices(items)\ndef sum_prices(",
            BILLING,
        ),
        "Use `compute_total`.",
    ),
    make_case("forbidden", PYTHON, DELETE_TOTAL, "Avoid `compute_total`; it rounds incorrectly."),
    make_case(
        "forbidden-list", PYTHON, DELETE_TOTAL, "Do not use these:\n\n- `compute_total`\n- `eval`"
    ),
    make_case("past", PYTHON, RENAME_TOTAL, "Use `sum_prices` (formerly `compute_total`)."),
    make_case(
        "module-to-package",
        PYTHON,
        move_path(BILLING, "src/shop/billing/__init__.py"),
        "Import from `shop.billing`.",
    ),
    make_case(
        "rust-module-directory",
        RUST,
        move_path("crates/core/src/parser.rs", "crates/core/src/parser/mod.rs"),
        "Use `crate::parser::parse_entry`.",
    ),
    make_case(
        "library-symbol",
        GO,
        replace_text("const shutdownTimeout = 30 * time.Second\n", "", "internal/queue/queue.go"),
        "Write durations with `time.Second`.",
    ),
    make_case(
        "parallel-package",
        MONOREPO,
        replace_text("createClient", "makeClient", "packages/web/src/client.ts"),
        "Use `createClient`.",
        None,
        "packages/admin/AGENTS.md",
    ),
    make_case(
        "environment-prefix",
        PYTHON,
        add_file(
            SETTINGS,
            'class Settings(BaseSettings):\n    model_config = {"env_prefix": "SHOP_"}\n'
            "    database_url: str\n",
        ),
        "Set `SHOP_DATABASE_URL`.",
    ),
    make_case(
        "external-environment",
        {"ci.sh": "export RUST_BACKTRACE=1\ncargo test\n"},
        add_file("ci.sh", "cargo test\n"),
        "Debug with `RUST_BACKTRACE=1 cargo test`.",
    ),
    make_case(
        "config-format",
        PYTHON,
        [
            delete_file("config/default.yaml"),
            add_file("config/default.toml", "[cache]\nmax_entries = 500\n"),
        ],
        "Tune `cache.max_entries`.",
    ),
    make_case(
        "route-prefix",
        PYTHON,
        [
            replace_text('@app.get("/api/orders', '@router.get("/orders', "src/shop/api.py"),
            replace_text("app = FastAPI()", 'router = APIRouter(prefix="/api")', "src/shop/api.py"),
        ],
        "Call `GET /api/orders/{order_id}`.",
    ),
]


@pytest.mark.parametrize("case", BROKEN_CASES)
def test_a_broken_reference_is_likely(tmp_path, case):
    assert_case(tmp_path, case)


@pytest.mark.parametrize("case", VALID_CASES)
def test_a_valid_line_is_not_likely(tmp_path, case):
    assert_case(tmp_path, case)
