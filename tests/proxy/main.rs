//! The proxy, between clients and upstreams that are sockets of the tests' own.

mod blocks;
mod flows;
mod forwarding;
mod settings;
mod support;
