rules:
  unpinned-uses:
    config:
      policies:
        # The examples follow these two by their major version, as their makers advise.
        comeback-action/comeback/*: ref-pin
        anthropics/claude-code-action: ref-pin
        "*": hash-pin
  # Where a secret is kept is each user's choice, and private repositories on the free plan have no environments.
  secrets-outside-env:
    disable: true
