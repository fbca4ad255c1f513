#include "instances/server/compression/compressing_filter.h"

#include <cassert>
#include <forward_list>

#include "core/compression/coded_head.h"
#include "core/compression/entity_tags.h"
#include "core/compression/policy.h"
#include "core/http/owned_head.h"
#include "core/protocol/ring_writer.h"
#include "instances/server/compression/allowed_codings.h"
#include "instances/server/exchange/filter.h"

namespace velocity {
namespace {

// Kept only for its capacity.
CodedHead& rewritten_head() {
  static CodedHead head;
  return head;
}

struct UnmarkedRequest {
  RequestHead head;
  std::forward_list<std::string> values;
};

// Null when the request names no tag of a compressed response.
std::unique_ptr<UnmarkedRequest> unmark_request(const RequestHead& request) {
  std::unique_ptr<UnmarkedRequest> unmarked;
  for (std::size_t index = 0; index < request.fields.size(); ++index) {
    const auto& [name, value] = request.fields[index];
    if (!reads_marks_in(request, name)) continue;
    if (auto tags =
            equals_ignoring_case(name, "If") ? unmark_webdav_if(value) : unmark_tags(value)) {
      if (!unmarked) unmarked = std::make_unique<UnmarkedRequest>(UnmarkedRequest{request});
      unmarked->head.fields[index].value = unmarked->values.emplace_front(std::move(*tags));
    }
  }
  return unmarked;
}

class CompressingFilter final : public ExchangeFilter, private CodedStream::Sink {
 public:
  CompressingFilter(Exchange& client, uring::Loop& loop, StreamEncoders& encoders)
      : ExchangeFilter{client},
        encoders_{encoders},
        unmarked_{unmark_request(client.request())},
        end_of_turn_{loop, [this] { choose(0); }} {}

  ~CompressingFilter() override { stop_coding(); }

  [[nodiscard]] const RequestHead& request() const override {
    return unmarked_ ? unmarked_->head : client().request();
  }

  void start(const ResponseHead& head) override {
    if (head.status == 304) return start_not_modified(head);
    if (!is_compressible(head)) return client().start(head);
    const AcceptedCodings accepted = allowed_codings(*this);
    if (accepted.empty()) return client().start(rewritten_head().plain(head));
    coding_ = accepted.fastest();
    if (request().method == "HEAD") {
      return client().start(rewritten_head().coded(head, coding_, std::nullopt));
    }
    held_head_.emplace(head);
    head.content_length ? end_of_turn_.schedule() : choose(0);
  }

  void write(std::string_view bytes) override {
    choose(bytes.size());
    stream_ ? stream_->write(bytes, std::nullopt) : client().write(bytes);
  }

  void write(Loan loan) override {
    const std::string_view bytes = loan.bytes();
    choose(bytes.size());
    stream_ ? stream_->write(bytes, std::move(loan)) : client().write(std::move(loan));
  }

  // A file behind a descriptor has had its chance as a static file.
  void write(std::shared_ptr<const FileContent> content, std::uint64_t offset,
             std::uint64_t length) override {
    if (content->file) {
      assert(!stream_);
      if (held_head_) release_head(rewritten_head().plain(held_head_->get()));
    }
    choose(length);
    if (!stream_) return client().write(std::move(content), offset, length);
    stream_->write(std::string_view{content->bytes}.substr(offset, length), std::nullopt);
  }

  void finish() override { end(Ending::kFinish); }
  void cut() override { end(Ending::kCut); }

  [[nodiscard]] std::uint64_t unsent_bytes() const override {
    return uncoded_bytes() + client().unsent_bytes();
  }

  void await_output_drained() override {
    awaits_drain_ = true;
    client().await_output_drained();
  }

 private:
  enum class Ending { kNotYet, kFinish, kCut };

  [[nodiscard]] std::uint64_t uncoded_bytes() const {
    return stream_ ? stream_->waiting_bytes() : 0;
  }

  // The worker needs its loans back now, and the client may keep this filter for longer.
  void stop_coding() {
    held_head_.reset();
    if (const auto stream = std::exchange(stream_, nullptr)) stream->abandon();
  }

  // A Vary field in a 304 replaces the one that a cache has stored.
  void start_not_modified(const ResponseHead& head) {
    const bool has_vary = std::ranges::any_of(
        head.fields, [](const Field& field) { return equals_ignoring_case(field.name, "Vary"); });
    client().start(unmarked_ || has_vary ? rewritten_head().not_modified(head, client().request())
                                         : head);
  }

  // The first piece shows whether the body is whole, so that its coded length can be sent too.
  void choose(std::size_t first_piece_bytes) {
    if (!held_head_ || stream_) return;
    const ResponseHead& head = held_head_->get();
    const bool is_whole = head.content_length && first_piece_bytes >= *head.content_length;
    // A script that states a length may run on after it. A small body is better off with that
    // length, and HTTP/1.0 has no other way to mark its end. An upstream's body comes in pieces
    // whatever its size.
    const bool is_small =
        head.content_length <= RingWriter::kStretchBytesMax && record().kind != RequestKind::kProxy;
    const bool needs_length =
        head.content_length && (is_small || request().version == HttpVersion::k10);
    if ((needs_length && !is_whole) || !encoders_.has_room()) {
      return release_head(rewritten_head().plain(head));
    }
    Sink& sink = *this;
    stream_ = std::make_shared<CodedStream>(encoders_, sink, coding_, head.content_length);
    if (!is_whole) release_head(rewritten_head().coded(head, coding_, std::nullopt));
  }

  void release_head(const ResponseHead& head) {
    client().start(head);
    held_head_.reset();
  }

  void end(Ending ending) {
    forget_responder();
    choose(0);
    ending_ = stream_ && stream_->is_short() ? Ending::kCut : ending;
    if (!stream_) return on_stream_end();
    client().set_responder(*this);
    stream_->finish(ending_ == Ending::kFinish);
  }

  void on_output_drained() override {
    if (uncoded_bytes() > 0) return;  // on_coded() asks again.
    awaits_drain_ = false;
    ExchangeFilter::on_output_drained();
  }

  void on_coded(Loan bytes) override {
    if (awaits_drain_) client().await_output_drained();
    if (!held_head_) return client().write(std::move(bytes));
    release_head(rewritten_head().coded(held_head_->get(), coding_, bytes.bytes().size()));
    // As without compression, a small whole body is copied, which frees the worker a turn sooner.
    bytes.bytes().size() <= 2 * kKiB ? client().write(bytes.bytes())
                                     : client().write(std::move(bytes));
  }

  void on_last_coded() override { client().end_body(); }

  void on_stream_end() override {
    stop_coding();
    ending_ == Ending::kFinish ? ExchangeFilter::finish() : ExchangeFilter::cut();
  }

  void on_abort() override {
    ExchangeFilter::on_abort();
    stop_coding();
  }

  StreamEncoders& encoders_;
  std::unique_ptr<UnmarkedRequest> unmarked_;
  Coding coding_{};
  std::optional<OwnedHead> held_head_;
  uring::Task end_of_turn_;  // A head that was flushed alone must not wait for its body.
  std::shared_ptr<CodedStream> stream_;
  Ending ending_ = Ending::kNotYet;
  bool awaits_drain_ = false;
};

}  // namespace

Exchange& make_compressing_filter(Exchange& client, uring::Loop& loop, StreamEncoders& encoders) {
  return client.attach<CompressingFilter>(client, loop, encoders);
}

}  // namespace velocity
