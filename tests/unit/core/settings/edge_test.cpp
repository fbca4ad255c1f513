// Domains, listen addresses and proxies.
#include "core/settings/listen.h"
#include "loading.h"

namespace velocity::settings {
namespace {

TEST_F(Load, NothingGetsACertificateUnasked) {
  config(R"({"W": {"acme": {"dir": "/keys"}, "hosts": {"a.test": {}}}})");
  EXPECT_TRUE(loaded().server.domains.empty());
  EXPECT_EQ(loaded().server.https_port, std::nullopt);
}

TEST_F(Load, ADomainBringsItsAliasesAndTheWebsPorts) {
  config(R"({"W": {"hosts": {"a.test": {"aliases": ["www.a.test", "*.a.test"]}, "b.test": {}}}})");
  flag("--domain", "C.test.");
  flag("--domain", "a.test, c.test");
  const ServerSettings server = loaded().server;
  EXPECT_EQ(server.domains, (Lines{"a.test", "c.test", "www.a.test"}));
  EXPECT_EQ(server.port, 80);
  EXPECT_EQ(server.https_port, 443);

  flag("--port", "8080");
  flag("--host", "127.0.0.1");
  EXPECT_EQ(loaded().server.port, 8080);
  EXPECT_TRUE(loaded().server.listen.empty());
}

TEST_F(Load, AnAccountTakesEachHostThatCanBeCertified) {
  config(R"({"W": {"acme": {"email": "me@a.test"}, "hosts": {
    "a.test": {"aliases": ["localhost", "10.0.0.1", "a.local"]}, "b.test": {"cert": "b.pem"}}}})");
  EXPECT_EQ(loaded().server.domains, Lines{"a.test"});
  flag("--domain", "b.test");
  EXPECT_TRUE(error().starts_with("--domain: b.test has a cert of its own in "));
}

TEST_F(Load, ADomainIsAPlainName) {
  for (const char* name : {"*.a.test", "a.test:443", "https://a.test", "10.0.0.1", "localhost",
                           "../a.test", "a..test", "b\u00FCcher.test"}) {
    invocation.flags.clear();
    flag("--domain", name);
    EXPECT_NE(error().find("is not a name such as blog.example"), std::string::npos) << name;
  }
}

TEST_F(Load, AListenAddressMayHaveAPort) {
  config(R"({"W": {"listen": ["0.0.0.0", "::", "[::1]", "[::1]:81", " localhost:82"]}})");
  EXPECT_EQ(ListenList::show(loaded().server.listen), "0.0.0.0, ::, ::1, [::1]:81, 127.0.0.1:82");
  for (const char* entry : {"80", "a.test:80", "10.0.0.1:", "10.0.0.1:65536", "[::1"}) {
    invocation.flags.clear();
    flag("--listen", entry);
    EXPECT_NE(error().find("is not an address such as"), std::string::npos) << entry;
  }
}

TEST_F(Load, WhatAProxySaysNeedsOneThatIsTrusted) {
  config(R"({"W": {"proxy": {"protocol": true}}})");
  EXPECT_TRUE(error().ends_with("name them in Q.webserver.proxy.trusted"));
  config(R"({"W": {"proxy": {"header": "X-Real-IP"}}})");
  EXPECT_TRUE(error().ends_with("name them in Q.webserver.proxy.trusted"));
  config(R"({"W": {"proxy": {"header": "Forwarded", "trusted": "::1"}}})");
  EXPECT_NE(error().find("holds bare addresses"), std::string::npos);
}

}  // namespace
}  // namespace velocity::settings
