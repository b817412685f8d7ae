"""Keep a stack current and repeatable: `outdated`, rebuilds of dependents, `rollback`, `adopt`, `lock` and `diff`."""
