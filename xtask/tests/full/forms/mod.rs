//! The other forms of an SDK, read by the tools that their users have.
