#include "instances/server/proxy/proxied_request.h"

#include <unistd.h>

#include "core/codec/http1_writer.h"
#include "core/codec/request_writer.h"
#include "core/http/path.h"
#include "core/http/syntax.h"
#include "instances/server/exchange/answers.h"
#include "instances/server/proxy/reverse_proxy.h"

namespace velocity {
namespace {

constexpr Duration kUsualSilenceMax = std::chrono::seconds{60};  // As in nginx.
constexpr Duration kNoSilenceLimit = std::chrono::years{10};
// A client that has closed its sending side has probably left, but a few still wait for the answer.
constexpr Duration kSilenceAfterCloseMax = std::chrono::seconds{2};
// With this much waiting for one side, the other is no longer read.
constexpr std::size_t kWaitingBytesMax = 128 * kKiB;
constexpr std::size_t kUsualHeadBytes = 1024;

Duration silence_limit(std::optional<Duration> timeout) {
  return timeout == Duration::zero() ? kNoSilenceLimit : timeout.value_or(kUsualSilenceMax);
}

// No other protocol: after "h2c", a visitor could send requests that no rule has seen.
bool asks_for_websocket(const Exchange& client) {
  const RequestHead& request = client.request();
  return client.can_upgrade() && request.method == "GET" &&
         lists_token(request.find("Upgrade").value_or(""), "websocket");
}

// Some servers do not expect one, and would read it as the start of the next visitor's request
// (RFC 9110, section 9.3.1).
bool has_unexpected_body(const RequestHead& request) {
  return (request.chunked || request.content_length.value_or(0) > 0) &&
         (request.method == "GET" || request.method == "HEAD" || request.method == "OPTIONS");
}

std::string_view field_value(const ResponseHead& head, std::string_view name) {
  const auto found = std::ranges::find_if(
      head.fields, [name](const Field& field) { return equals_ignoring_case(field.name, name); });
  return found == head.fields.end() ? "" : found->value;
}

// One that its client will ask for again. The answer to a POST must be allowed to end.
bool is_event_stream(const RequestHead& request, const ResponseHead& head) {
  return head.status == 200 && !head.content_length && request.method == "GET" &&
         starts_with_ignoring_case(field_value(head, "Content-Type"), "text/event-stream");
}

// As nginx's proxy_redirect does by default. Empty unless the URL names the upstream itself.
std::string public_location(std::string_view url, const Upstream& upstream, std::string_view prefix,
                            std::string_view replacement) {
  const std::string own = "http://" + upstream.name;
  if (!starts_with_ignoring_case(url, own + '/')) return "";
  url.remove_prefix(own.size());
  if (!url.starts_with(replacement)) return "";
  url.remove_prefix(replacement.size());

  std::string path = encode_path(prefix);
  if (replacement.ends_with('/') && !path.ends_with('/')) path += '/';
  if (path.ends_with('/') && url.starts_with('/')) path.pop_back();
  path += url;
  // A browser would take the rest for a host.
  return path.starts_with("//") || path.starts_with("/\\") ? "" : path;
}

// The body in one read, which may be many small chunks. As one piece it compresses far better.
class GatheredBody {
 public:
  void add(std::string_view bytes) {
    if (!whole_.empty() && joined_.empty()) joined_ = whole_;
    whole_ = whole_.empty() ? bytes : std::string_view{joined_.append(bytes)};
  }
  void write_to(Exchange& client) const {
    if (!whole_.empty()) client.write(whole_);
  }

 private:
  std::string_view whole_;
  std::string joined_;
};

}  // namespace

UpstreamState::UpstreamState(uring::Loop& loop, std::optional<uring::HelperThreads>& threads,
                             const Upstream& configured, std::size_t& waiting)
    : upstream{configured}, addresses{loop, threads, configured}, requests{waiting} {
  for (const auto& [name, value] : upstream.headers) headers.push_back({name, value});
}

ProxiedRequest::ProxiedRequest(ReverseProxy& proxy, UpstreamState& state, Exchange& client,
                               const ProxyOrder& order)
    : proxy_{proxy},
      state_{state},
      client_{client},
      upload_{order.streams_body ? Upload::kStreaming : Upload::kWhole},
      wants_tunnel_{asks_for_websocket(client)},
      has_client_closed_{client.half_closed_at() != kNever},
      silence_max_{silence_limit(order.timeout)},
      prefix_{order.route.prefix},
      replacement_{order.route.replacement},
      socket_finder_{order.socket_finder},
      timer_{proxy.loop_, [this] { on_timeout(); }} {
  const RequestHead& request = client.request();
  const Endpoints& endpoints = client.endpoints();
  Forwarding forwarding{.target = order.route.target,
                        .host = order.host,
                        .client = endpoints.remote.address,
                        .secure = endpoints.secure,
                        .request_id = client.id(),
                        .client_field = proxy.config_.settings.proxy_header,
                        .configured = state.headers,
                        .content_length = request.content_length,
                        .chunked = request.chunked && order.streams_body,
                        .upgrades = wants_tunnel_};
  if (request.has_body() && !order.streams_body) forwarding.content_length = client.body().size;
  head_.reserve(kUsualHeadBytes);
  append_forwarded_head(head_, request, forwarding);
}

void ProxiedRequest::start() {
  ++state_.requests;
  ++proxy_.waiting_;
  client_.set_responder(*this);
  if (upload_ == Upload::kStreaming) client_.pause_input();
  connect();
}

// From the client to the upstream

void ProxiedRequest::on_sent() {
  if (stage_ == Stage::kConnecting) {
    stage_ = Stage::kAsking;
    if (addresses_) {
      proxy_.counters_.upstream_connections_opened.add();
      state_.addresses.prefer(first_address_ + addresses_tried_ - 1);
    }
    if (!early_input_.empty()) connection_->write({std::exchange(early_input_, {})});
  }
  note_progress();
  if (connection_->unsent_bytes() >= kWaitingBytesMax / 2) return;
  if (upload_ == Upload::kStreaming || stage_ == Stage::kTunnel) return client_.resume_input();
  if (upload_ == Upload::kWhole) send_from_file();
}

// A large body is stored if it came while its application woke, or while a password was checked.
void ProxiedRequest::send_from_file() {
  const RequestBody body = client_.body();
  if (body.file < 0 || file_offset_ == body.size) return;
  std::string piece(std::min<std::uint64_t>(body.size - file_offset_, kWaitingBytesMax), '\0');
  const ssize_t got =
      ::pread(body.file, piece.data(), piece.size(), static_cast<off_t>(file_offset_));
  if (got <= 0) return fail_with(500, "the stored body of the request cannot be read");
  piece.resize(got);
  file_offset_ += piece.size();
  connection_->write({piece});
}

void ProxiedRequest::on_input(std::string_view bytes) {
  if (bytes.empty()) return;
  if (!client_.request().chunked) return send_input({bytes});
  std::string size;
  append_chunk_size(size, bytes.size());
  send_input({size, bytes, kChunkEnd});
}

void ProxiedRequest::on_input_end() {
  if (stage_ == Stage::kTunnel) {
    connection_->end_output();
    return on_half_close();
  }
  upload_ = Upload::kStreamed;
  if (client_.request().chunked) send_input({kLastChunk});
}

void ProxiedRequest::send_input(std::initializer_list<std::string_view> pieces) {
  if (stage_ == Stage::kConnecting) {
    for (const std::string_view piece : pieces) early_input_ += piece;
    return;
  }
  connection_->write(pieces);
  if (connection_->unsent_bytes() >= kWaitingBytesMax) client_.pause_input();
}

// And back

void ProxiedRequest::on_received(std::string_view bytes) {
  // A kept connection has had more to say about the request before.
  if (stage_ == Stage::kConnecting) return on_ended(EPROTO);
  stage_ = std::max(stage_, Stage::kAnswered);
  note_progress();

  ResponseParser& parser = connection_->parser();
  GatheredBody body;
  while (stage_ != Stage::kEnded) {
    const auto [consumed, event] = parser.feed(bytes);
    bytes.remove_prefix(consumed);
    if (const auto* piece = std::get_if<ResponseParser::Body>(&event)) {
      body.add(piece->bytes);
      continue;
    }
    if (std::holds_alternative<ResponseParser::Head>(event)) {
      on_head(parser.head());
      continue;
    }

    body.write_to(client_);
    if (const auto* refusal = std::get_if<ResponseParser::Reject>(&event))
      return fail_with(502, fmt::format("its response is refused: {}", refusal->cause));
    if (std::holds_alternative<ResponseParser::End>(event))
      return finish(parser.keeps_connection() && bytes.empty());
    if (client_.unsent_bytes() >= kWaitingBytesMax) {
      connection_->pause_input();
      client_.await_output_drained();
    }
    return;
  }
}

void ProxiedRequest::on_head(const ResponseHead& head) {
  if (head.status == 101) {
    if (!wants_tunnel_ || !equals_ignoring_case(field_value(head, "Upgrade"), "websocket"))
      return fail_with(502, "it has switched to a protocol that was not asked for");
    stage_ = Stage::kTunnel;
  } else if (head.status < 200) {
    // The transport says 100 Continue itself.
    if (head.status != 100) client_.send_interim(head);
    return;
  } else {
    stage_ = is_event_stream(client_.request(), head) ? Stage::kEventStream : Stage::kBody;
  }

  if (stage_ != Stage::kBody) {
    std::string{}.swap(head_);
    // With its two sockets. Without room among the subscribers, it stays an ordinary request.
    if (client_.admit_subscriber(2)) free_place();
  }
  start_response(head);
}

void ProxiedRequest::start_response(ResponseHead head) {
  const std::string_view sent = field_value(head, "Location");
  const std::string location =
      sent.empty() ? "" : public_location(sent, state_.upstream, prefix_, replacement_);
  if (location.empty()) return client_.start(head);

  std::vector<Field> fields{head.fields.begin(), head.fields.end()};
  for (Field& field : fields) {
    if (field.value.data() == sent.data()) field.value = location;
  }
  head.fields = fields;
  client_.start(head);
}

void ProxiedRequest::on_output_drained() {
  note_progress();
  connection_->resume_input();
}

// The ways to end

void ProxiedRequest::on_ended(int error) {
  const bool is_new = addresses_ != nullptr;
  if (stage_ == Stage::kConnecting && is_new) return on_connect_failed(error);

  // The upstream may have closed a kept connection as the request set out. Whether it has seen the
  // request is known only if the socket has refused the very first byte.
  const bool is_unseen = stage_ == Stage::kConnecting && connection_->has_sent_nothing();
  if (!is_new && stage_ <= Stage::kAsking && (is_unseen || is_repeatable())) {
    proxy_.counters_.upstream_retries.add();
    close_connection();
    return look_up_and_dial();
  }

  if (stage_ == Stage::kTunnel || (error == 0 && connection_->parser().ends_with_connection()))
    return finish(false);
  fail_with(502, fmt::format("it has closed the connection {}{}{}",
                             stage_ < Stage::kBody ? "without a response" : "within its response",
                             error == 0 ? "" : ": ", error == 0 ? "" : std::strerror(error)));
}

void ProxiedRequest::on_abort() { end(); }

void ProxiedRequest::on_half_close() {
  has_client_closed_ = true;
  if (stage_ != Stage::kConnecting) note_progress();
}

// Only event streams and tunnels hear this.
void ProxiedRequest::on_draining() { finish(false); }

void ProxiedRequest::note_progress() {
  timer_.set_in(has_client_closed_ ? std::min(silence_max_, kSilenceAfterCloseMax) : silence_max_);
}

void ProxiedRequest::on_timeout() {
  if (stage_ == Stage::kConnecting) {
    // A send that is under way cannot be called back, so the next address must not get it too.
    if (connection_ != nullptr && !connection_->has_sent_nothing()) return note_progress();
    if (addresses_) return on_connect_failed(ETIMEDOUT);
    return fail_with(504, "its name is still being looked up");
  }
  // The transport limits how long a client may take.
  const bool awaits_client =
      connection_->is_paused() || (upload_ == Upload::kStreaming && connection_->has_sent_all());
  if (awaits_client) return note_progress();

  if (stage_ == Stage::kTunnel) return finish(false);
  if (has_client_closed_) {
    end();
    return client_.cut();
  }
  fail_with(504, fmt::format("it has been silent for {} s; a rule's timeout sets that limit",
                             in_seconds(silence_max_)));
}

void ProxiedRequest::finish(bool keeps_connection) {
  // Otherwise the upstream would take the next request for the rest of this one.
  const bool has_asked_all = upload_ == Upload::kWhole
                                 ? client_.body().file < 0 || file_offset_ == client_.body().size
                                 : upload_ == Upload::kStreamed;
  // And one that has turned down an upgrade may have left its HTTP parser behind, as Node does.
  if (keeps_connection && has_asked_all && connection_->has_sent_all() && !wants_tunnel_ &&
      !has_unexpected_body(client_.request())) {
    std::exchange(connection_, nullptr)->keep(state_.kept);
  }
  end();
  client_.finish();
}

void ProxiedRequest::fail_with(int status, std::string_view cause) {
  const bool has_started = stage_ >= Stage::kBody;
  proxy_.counters_.upstream_failures.add();
  if (state_.failure_lines.allows(proxy_.loop_.now())) {
    const log::ApplicationScope scope{state_.application};
    const std::string_view target = client_.request().target;
    log::error("{} for {:.200}: the upstream {}: {}{}",
               has_started ? "a cut response" : std::to_string(status),
               target.substr(0, target.find('?')), state_.upstream.name, cause,
               request_tag(client_.id()));
  }
  end();
  has_started ? client_.cut() : answer_status(client_, status);
}

void ProxiedRequest::end() {
  stage_ = Stage::kEnded;
  timer_.cancel();
  stop_waiting();
  close_connection();
  free_place();
  proxy_.requests_.discard(*this);
}

void ProxiedRequest::free_place() {
  if (!std::exchange(holds_place_, false)) return;
  --state_.requests;
  --proxy_.waiting_;
}

}  // namespace velocity
