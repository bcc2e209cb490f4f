//! Secret stores and key services: the real ones where they run locally, fakes of the others.
