//! Finds faults in an installation of Argo CD plugins.
