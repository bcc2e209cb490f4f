//! Secret stores and key services reached over the network.
