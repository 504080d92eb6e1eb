prompt: |
  Check the translations in locales/ against en.json before we release. For each other locale, report what its users
  would get, with keys in dotted form, like "cart.title":

  - "missing": English keys for which they would get no translation. A blank string counts as absent. A regional locale
    (fr-CA) falls back to its language (fr) for whatever it lacks.
  - "broken": keys whose translation, own or inherited, does not have exactly the {placeholders} and <tags> of the
    English. Their order may differ. Keys and placeholders are case-sensitive.

  Write audit.json: {"de": {"missing": [], "broken": []}, ...}
timeout: 300
tags:
  scenario: content/localization
  capability: [tool-use, reasoning]
  complexity: L1
  modality: text
  environment: closed
checks:
  - file: audit.json
    json: de
    equals: { missing: [cart.empty], broken: [checkout.delivery, account.delete] }
    any_order: true
  - file: audit.json
    json: fr
    equals: { missing: [checkout.coupon, account.signOut], broken: [cart.total] }
    any_order: true
  - { file: audit.json, json: fr-CA, equals: { missing: [account.signOut], broken: [checkout.terms] }, any_order: true }
