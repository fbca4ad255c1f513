// A certificate authority's answers, one on each line: "STATUS RETRY-AFTER BODY". The last one is
// repeated for ever. They are given to an order, and to a question about a renewal.
#include "tls/acme.h"

#include "instances/acme/conversation/order.h"
#include "instances/acme/conversation/renewal_info.h"
#include "support.h"
#include "targets.h"

namespace velocity::fuzz {
namespace {

class ScriptedAuthority final : public acme::Environment {
 public:
  explicit ScriptedAuthority(std::string_view answers) : answers_{answers} {}

  Result<acme::Response> fetch(const acme::Request& request) override {
    constexpr unsigned kRequestsMax = 500;
    REQUIRE(!request.url.empty());
    if (answers_.empty()) {
      REQUIRE(++repeats_ < kRequestsMax);
    } else {
      last_ = take_input_line(answers_);
    }
    std::string_view line = last_;
    const auto status = static_cast<long>(take_number(line, ' ') % 1000);
    const acme::Seconds retry_after{take_number(line, ' ') % INT64_MAX};
    if (status == 0) return fail("no answer");
    return acme::Response{status, "location", "nonce", retry_after, std::string{line}};
  }

  void pause(std::chrono::milliseconds time) override {
    REQUIRE(time.count() > 0 && time <= std::chrono::minutes{3});
  }

  Result<> present(const std::string& key_authorization) override {
    constexpr std::size_t kThumbprintBytes = 43;
    REQUIRE(is_token(key_authorization) && std::ranges::count(key_authorization, '.') == 1);
    REQUIRE(key_authorization.size() <= acme::kTokenBytesMax + 1 + kThumbprintBytes);
    return {};
  }

 private:
  std::string_view answers_;
  std::string_view last_;
  unsigned repeats_ = 0;
};

}  // namespace

void fuzz_acme(std::string_view input) {
  static const AcmeTask kTask{.directory = "directory",
                              .certificate_id = "issuer.serial",
                              .name = "a.test",
                              .email = "admin@a.test",
                              .account_key = tls::make_key().value()};
  ScriptedAuthority for_order{input};
  const auto chain = acme::order_certificate(kTask, for_order);
  REQUIRE(chain || !chain.error().reason.empty());

  ScriptedAuthority for_question{input};
  if (const auto window = acme::ask_renewal_window(kTask, for_question)) {
    REQUIRE(window->end == 0 || (0 < window->start && window->start < window->end));
  }
}

}  // namespace velocity::fuzz
