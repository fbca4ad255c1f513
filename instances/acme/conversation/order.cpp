#include "instances/acme/conversation/order.h"

#include <algorithm>

#include "core/http/syntax.h"
#include "instances/acme/conversation/authority.h"
#include "tls/acme.h"

namespace velocity::acme {
namespace {

using namespace std::chrono_literals;

constexpr std::chrono::milliseconds kPollDelayMin = 250ms;
constexpr std::chrono::milliseconds kPollDelayMax = 5s;  // Unless the authority asks for more.
constexpr Seconds kPollPatience = 3min;

// RFC 8555, section 8.3. Anything else could make the server answer with another's text.
bool is_challenge_token(std::string_view text) {
  const auto fits = [](char c) { return is_letter(c) || is_digit(c) || is_one_of(c, "-_"); };
  return !text.empty() && text.size() <= kTokenBytesMax && std::ranges::all_of(text, fits);
}

// Null if there is none of that kind.
const Json* find_challenge(const Json& authorization, ChallengeKind kind) {
  for (const Json& challenge : member_of(authorization, "challenges")) {
    if (text_of(challenge, "type") == challenge_name(kind)) return &challenge;
  }
  return nullptr;
}

Problem explain_refusal(const Json& authorization) {
  Problem problem{fmt::format("the authorization is {}", text_of(authorization, "status"))};
  for (const Json& challenge : member_of(authorization, "challenges")) {
    if (const Json& error = member_of(challenge, "error"); error.is_object()) {
      problem = problem_in(error);
      problem.reason.insert(0,
                            fmt::format("the {} challenge failed: ", text_of(challenge, "type")));
    }
  }
  problem.in_challenge = true;
  return problem;
}

class Order {
 public:
  Order(const AcmeTask& task, Environment& environment)
      : task_{task}, environment_{environment}, authority_{environment} {}

  Outcome<std::string> run() {
    return authority_.read_directory(task_.directory)
        .and_then([&] {
          return authority_.log_in({"account.key", task_.account_key}, task_.email);
        })
        .and_then([&] { return place(); })
        .and_then([&] { return authorize(); })
        .and_then([&] { return finalize(); })
        .and_then([&] { return authority_.read(text_of(order_, "certificate")); })
        .map([](Response response) { return std::move(response.body); });
  }

 private:
  Outcome<> place() {
    const std::string url = authority_.url_of("newOrder");
    Json request{{"identifiers", Json::array({{{"type", "dns"}, {"value", task_.name}}})}};
    const bool replaces =
        !task_.certificate_id.empty() && !authority_.url_of("renewalInfo").empty();
    if (replaces) request["replaces"] = task_.certificate_id;
    Outcome<Response> response = authority_.post(url, request);

    // The old certificate may be another account's, or count as replaced by an order that broke
    // off.
    if (!response && replaces && response.error().type != "rateLimited" &&
        response.error().retry_after == 0s) {
      request.erase("replaces");
      response = authority_.post(url, request);
    }
    if (!response) return give_up(response.error());
    url_ = response->location;
    order_ = document_in(*response);
    return {};
  }

  // With one name, an order has one authorization at most.
  Outcome<> authorize() {
    if (text_of(order_, "status") != "pending") return {};
    const Json& urls = member_of(order_, "authorizations");
    if (!urls.is_array() || urls.size() != 1 || !urls[0].is_string()) {
      return give_up("the order does not have exactly one authorization");
    }
    const auto url = urls[0].get<std::string>();
    Outcome<Json> authorization = authority_.read(url).map(document_in);
    if (authorization && text_of(*authorization, "status") == "pending") {
      authorization =
          take_challenge(*authorization).and_then([&] { return await(url, "pending"); });
    }
    if (!authorization) return give_up(authorization.error());
    if (text_of(*authorization, "status") == "valid") return await_order("pending");
    return give_up(explain_refusal(*authorization));
  }

  Outcome<> take_challenge(const Json& authorization) {
    const Json* challenge = find_challenge(authorization, task_.challenge);
    if (challenge == nullptr) {
      challenge = find_challenge(authorization, other_challenge(task_.challenge));
    }
    if (challenge == nullptr)
      return give_up("the authority offers neither http-01 nor tls-alpn-01");
    const std::string token = text_of(*challenge, "token");
    if (!is_challenge_token(token)) return give_up("the challenge's token is malformed");

    const Result<> presented = environment_.present(authority_.key_authorization(token));
    if (!presented) return give_up("{}", presented.error().message);
    if (text_of(*challenge, "status") != "pending") return {};  // An earlier order has begun it.
    return authority_.post(text_of(*challenge, "url"), Json::object()).map([](const Response&) {});
  }

  Outcome<> finalize() {
    if (text_of(order_, "status") == "ready") {
      const Outcome<Response> response = authority_.post(
          text_of(order_, "finalize"), {{"csr", tls::base64url(task_.signing_request)}});
      if (!response) return give_up(response.error());
    }
    if (auto settled = await_order("processing"); !settled) return settled;
    const std::string status = text_of(order_, "status");
    if (status == "valid") return {};
    return give_up("the order is {}: {}", status, problem_in(member_of(order_, "error")).reason);
  }

  Outcome<> await_order(std::string_view status) {
    return await(url_, status).map([this](Json order) { order_ = std::move(order); });
  }

  // Yields the document at `url` once it no longer has that status.
  Outcome<Json> await(const std::string& url, std::string_view status) {
    std::chrono::milliseconds waited{};
    for (auto delay = kPollDelayMin;; delay = std::min(2 * delay, kPollDelayMax)) {
      const Outcome<Response> response = authority_.read(url);
      if (!response) return give_up(response.error());
      Json document = document_in(*response);
      if (text_of(document, "status") != status) return document;

      const auto pause = std::max<std::chrono::milliseconds>(
          delay, std::min(response->retry_after, kPollPatience));
      waited += pause;
      if (waited > kPollPatience) {
        return give_up({.reason = fmt::format("{} stays {} for too long", url, status),
                        .retry_after = response->retry_after});
      }
      environment_.pause(pause);
    }
  }

  const AcmeTask& task_;
  Environment& environment_;
  Authority authority_;
  std::string url_;
  Json order_;  // As it was last read.
};

}  // namespace

Outcome<std::string> order_certificate(const AcmeTask& task, Environment& environment) {
  return Order{task, environment}.run();
}

}  // namespace velocity::acme
