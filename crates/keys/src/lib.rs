//! Local keys that open SOPS files: age, SSH and OpenPGP.
