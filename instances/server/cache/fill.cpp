#include "instances/server/cache/fill.h"

#include <array>

#include "core/http/syntax.h"
#include "instances/server/cache/response_cache.h"

namespace velocity::cache {
namespace {

bool is_condition(const Field& field) {
  constexpr auto kNames =
      std::to_array<std::string_view>({"If-None-Match", "If-Modified-Since", "If-Range", "Range"});
  return contains_ignoring_case(kNames, field.name);
}

RequestHead copy_without_conditions(const RequestHead& request, TextCopies& text) {
  RequestHead copy{.method = "GET",
                   .target = text.copy(request.target),
                   .host = text.copy(request.host),
                   .version = request.version};
  copy.fields.reserve(request.fields.size());
  for (const Field& field : request.fields) {
    if (!is_condition(field)) copy.fields.push_back(text.copy(field));
  }
  return copy;
}

}  // namespace

bool is_conditional(const RequestHead& request) {
  return std::ranges::any_of(request.fields, is_condition);
}

Fill::Fill(ResponseCache& cache, Role role, Exchange& asker, const Visit& visit, std::string group)
    : cache_{cache},
      role_{role},
      client_{role == Role::kRefresh ? nullptr : &asker},
      endpoints_{asker.endpoints()},
      is_anonymous_{visit.is_anonymous},
      group_{std::move(group)} {
  if (role != Role::kRelay) {
    request_ = copy_without_conditions(visit.request, text_);
    ignored_query_ = text_.copy(visit.ignored_query);
    std::ranges::copy(asker.record().configured, std::back_inserter(configured_));
    ticket_.emplace(cache.store(),
                    Visit{request_, visit.secure, visit.is_anonymous, text_.copy(visit.route)});
  }
  if (client_ != nullptr) {
    client_->record().cache = CacheStatus::kMiss;
    client_->set_responder(*this);
  }
  if (!group_.empty()) cache.open_group(group_, *this);
}

void Fill::run(const Script& script) {
  Script watched = script;
  internal_redirect_ = script.internal_redirect;
  if (internal_redirect_ != nullptr) watched.internal_redirect = this;
  script.runner->run(*this, watched);
}

void Fill::end() {
  copy_.reset();
  ticket_.reset();
  unwanted_link_.unlink();
  cache_.close_group(group_, *this);
  cache_.discard(*this);
}

const RequestHead& Fill::request() const {
  return client_ != nullptr && !ticket_ ? client_->request() : request_;
}

// The pool detaches a queued request whose client has given up.
Time Fill::half_closed_at() const {
  const Time given_up_at = client_ != nullptr ? client_->half_closed_at() : left_at_;
  return given_up_at == kNever || cache_.has_waiters(group_, *this) ? kNever : given_up_at;
}

// The response

void Fill::send_interim(const ResponseHead& head) {
  if (client_ != nullptr) client_->send_interim(head);
}

// The file that is sent in the script's place is subject to the client's own conditions.
bool Fill::answer_for(Exchange& exchange, const ResponseHead& head) {
  if (!head.accel_redirect.empty()) refuse();
  return internal_redirect_->answer_for(exchange, head);
}

void Fill::start(const ResponseHead& head) {
  if (ticket_) begin_copy(head);
  if (client_ == nullptr) return;

  static std::vector<Field> fields;  // Kept only for its capacity.
  fields.assign(head.fields.begin(), head.fields.end());
  std::erase_if(fields,
                [](const Field& field) { return equals_ignoring_case(field.name, kStatusField); });
  fields.push_back({kStatusField, "MISS"});
  std::string location;
  restore_ignored_query(ignored_query_, request_.host, fields, location);
  if (copy_ && copy_->head.is_known_to(client_->request())) {
    reduce_to_not_modified(fields);
    client_->start({.status = 304, .fields = fields});
    return std::exchange(client_, nullptr)->finish();
  }
  ResponseHead marked = head;
  marked.fields = fields;
  client_->start(marked);
}

void Fill::write(std::string_view bytes) {
  extend_copy(bytes);
  if (client_ != nullptr) client_->write(bytes);
}

void Fill::write(Loan loan) {
  extend_copy(loan.bytes());
  if (client_ != nullptr) client_->write(std::move(loan));
}

void Fill::write(std::shared_ptr<const FileContent> content, std::uint64_t offset,
                 std::uint64_t length) {
  refuse();
  if (client_ != nullptr) client_->write(std::move(content), offset, length);
}

void Fill::finish() {
  if (copy_) record().script_failed ? note_failure() : keep_copy();
  if (client_ != nullptr) client_->finish();
  end();
}

void Fill::cut() {
  if (client_ != nullptr) client_->cut();
  end();
}

void Fill::on_abort() {
  if (role_ != Role::kLead || !ticket_) return abandon();  // Its job may copy the client's request.
  client_ = nullptr;
  left_at_ = cache_.now();
}

void Fill::abandon() {
  if (job_ != nullptr) job_->on_abort();
  end();
}

// The copy

void Fill::begin_copy(const ResponseHead& head) {
  if (head.status >= 500) return note_failure();
  const std::time_t unix_now = std::time(nullptr);
  auto freshness =
      freshness_of(head, is_anonymous_, cache_.defaults(), cache_.now(), unix_now, configured_);
  if (!freshness) return refuse();
  copy_.emplace(Copy{std::move(*freshness), PageHead{head, unix_now}, head.content_length});
  if (!grow_copy(head.content_length.value_or(0))) refuse();
}

void Fill::extend_copy(std::string_view bytes) {
  if (!copy_) return;
  // Else an endless response would run on for the cache's sake when its client has left.
  if (cache_.now() >= copy_->freshness.useless_at) return refuse();
  std::string& body = copy_->body;
  if (copy_->declared_length) bytes = bytes.substr(0, *copy_->declared_length - body.size());
  if (!grow_copy(body.size() + bytes.size())) return refuse();
  body += bytes;
}

// By hand, so that what is allocated is what the store has granted.
bool Fill::grow_copy(std::uint64_t bytes) {
  std::string& body = copy_->body;
  if (bytes <= body.capacity()) return true;
  const std::size_t most = cache_.store().page_bytes_max();
  const std::size_t capacity = std::max<std::size_t>(bytes, std::min(2 * body.capacity(), most));
  if (!ticket_->reserve(capacity)) return false;
  std::string larger;
  larger.reserve(capacity);
  larger.append(body).swap(body);
  return true;
}

void Fill::keep_copy() {
  const bool is_whole = copy_->body.size() >= copy_->declared_length.value_or(0);
  if (!is_whole || cache_.now() >= copy_->freshness.useless_at) return refuse();
  cache_.keep_house();
  auto page = std::make_unique<Page>(cache_, std::move(copy_->head), std::move(copy_->body));
  const std::size_t bytes = page->bytes();
  if (!ticket_->keep(copy_->freshness, std::move(page), bytes) && ticket_->is_current()) refuse();
}

// A failed refresh leaves the stale page.
void Fill::note_failure() { role_ == Role::kRefresh ? stop_copying() : refuse(); }

void Fill::refuse() {
  if (!ticket_) return;
  ticket_->refuse(cache_.now());
  stop_copying();
}

void Fill::stop_copying() {
  copy_.reset();
  ticket_.reset();
  cache_.close_group(group_, *this);
  if (client_ == nullptr) cache_.abandon_soon(unwanted_link_);
}

}  // namespace velocity::cache
