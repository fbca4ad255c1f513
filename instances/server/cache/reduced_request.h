// A request and its script, without the parameters that the cache ignores. A script that fills the
// cache gets these, so that no page holds one visitor's parameters for the next.
#pragma once

#include <optional>

#include "core/cache/ignored_query.h"
#include "instances/server/exchange/exchange.h"

namespace velocity::cache {

class ReducedRequest {
 public:
  // Both must outlive it.
  ReducedRequest(const RequestHead& request, const Script& script, Names ignored_names)
      : whole_request_{request},
        whole_script_{script},
        target_{split_url(request.target, ignored_names)} {
    if (!target_) return;
    request_.emplace(request).target = target_->kept;
    if (script.query) query_ = split_query(*script.query, ignored_names);
    if (query_) script_.emplace(script).query = query_->kept;
  }
  ReducedRequest(const ReducedRequest&) = delete;
  ReducedRequest& operator=(const ReducedRequest&) = delete;

  [[nodiscard]] const RequestHead& request() const { return request_ ? *request_ : whole_request_; }
  [[nodiscard]] const Script& script() const { return script_ ? *script_ : whole_script_; }
  [[nodiscard]] const Script& whole_script() const { return whole_script_; }
  [[nodiscard]] std::string_view ignored_query() const {
    return target_ ? std::string_view{target_->ignored} : "";
  }

 private:
  const RequestHead& whole_request_;
  const Script& whole_script_;
  std::optional<Split> target_;
  std::optional<Split> query_;
  std::optional<RequestHead> request_;
  std::optional<Script> script_;
};

}  // namespace velocity::cache
