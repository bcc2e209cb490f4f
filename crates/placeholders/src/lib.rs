//! The placeholders of argocd-vault-plugin, as pure functions.
