#include "onnxray/text.h"
#include "support/numbers.h"
#include "text/scanner.h"

namespace onnxray {
namespace {

using text::Scanner;

constexpr int default_opset = 21;

/// One of 64 bits without a sign keeps its bits.
int64_t to_integer(const std::string& word) {
  if (const auto number = signed_number_in<int64_t>(word)) return *number;
  if (const auto number = signed_number_in<uint64_t>(word)) return static_cast<int64_t>(*number);
  throw Error("expected an integer, not " + in_quotes(word));
}

double to_real(const std::string& word) {
  if (const auto number = signed_number_in<double>(word)) return *number;
  throw Error("expected a number, not " + in_quotes(word));
}

/// Counts a level of recursion while it lives.
class Nesting {
 public:
  explicit Nesting(size_t& depth) : depth_(depth) {
    constexpr size_t deepest = 128;
    if (++depth_ > deepest) throw Error("graphs or types are nested too deeply");
  }
  Nesting(const Nesting&) = delete;
  Nesting& operator=(const Nesting&) = delete;
  ~Nesting() { --depth_; }

 private:
  size_t& depth_;
};

bool looks_like_integer(const std::string& word) {
  return !word.empty() && word.find_first_not_of("+-0123456789") == std::string::npos;
}

template <class T, class Convert> std::vector<T> converted(const std::vector<std::string>& words, Convert convert) {
  std::vector<T> numbers;
  numbers.reserve(words.size());
  for (const std::string& word : words) numbers.push_back(static_cast<T>(convert(word)));
  return numbers;
}

/// As in a file's int32_data: the bits of each element, or of each byte if several are packed into one.
Tensor tensor_of_codes(const Type& type, const Sizes& sizes, const std::vector<std::string>& words) {
  const int bits = bit_width(type.element_type);
  if (bits == 6) throw Error("write the elements of " + type.to_string() + " with a decimal point");
  const int64_t count = bits < 8 ? byte_size(type.element_type, element_count(sizes)) : element_count(sizes);
  if (std::ssize(words) != count)
    throw Error(type.to_string() + " cannot be stored as " + std::to_string(words.size()) + " integers");
  Tensor codes(bits == 16 ? ElementType::UInt16 : ElementType::UInt8, {count});
  codes.assign(converted<int64_t>(words, to_integer));
  return Tensor::borrow(type.element_type, sizes, codes.bytes().data()).clone();
}

class TextParser {
 public:
  TextParser(std::string_view text, const TextSource& source) : in_(text), source_(source) {}

  Model model() {
    return at_line([&] {
      const Header header = parse_header({{"", default_opset}});
      Model model(header.opsets, header.ir_version.value_or(Model().ir_version()));
      model_ = &model;
      in_.word();
      parse_graph(model.graph());
      model.set_functions(parse_functions(model));
      return model;
    });
  }

  std::vector<Function> functions() {
    const Scanner start = in_;
    const bool is_model = at_line([&] { return parse_header({}).ir_version.has_value(); });
    in_ = start;
    if (is_model) return model().functions();
    return at_line([&] { return parse_functions(Model({{"", default_opset}})); });
  }

 private:
  struct Header {
    Opsets opsets;
    std::optional<int64_t> ir_version = {};
    std::string domain = {};
    std::string overload = {};
  };

  struct Declaration {
    Type type;
    std::string name;
    std::optional<Tensor> content = {};
  };

  template <class Work> std::invoke_result_t<Work> at_line(const Work& work) {
    try {
      return work();
    } catch (const Error& error) {
      const std::string line = std::to_string(source_.first_line + in_.lines_passed());
      Diagnostic report = error.diagnostic();
      report.place = source_.name.empty() ? "line " + line : source_.name + ':' + line;
      throw Error(std::move(report));
    }
  }

  Header parse_header(Opsets opsets) {
    Header header{std::move(opsets)};
    if (!in_.accept('<')) return header;
    in_.list_until('>', [&] {
      const std::string key = in_.word();
      in_.expect(":");
      if (key == "opset_import") return parse_opsets(header.opsets);
      if (key == "metadata_props") {
        in_.expect("[");
        return in_.list_until(']', [&] { in_.word(), in_.expect(":"), in_.word(); });
      }
      static const std::vector<std::string> keys = {"opset_import",  "ir_version",       "domain",        "overload",
                                                    "producer_name", "producer_version", "model_version", "doc_string"};
      if (std::ranges::count(keys, key) == 0) throw Error("unknown key " + in_quotes(key) + did_you_mean(key, keys));
      const std::string value = in_.word();
      if (key == "ir_version") header.ir_version = to_integer(value);
      if (key == "domain") header.domain = value;
      if (key == "overload") header.overload = value;
    });
    return header;
  }

  void parse_opsets(Opsets& opsets) {
    in_.expect("[");
    in_.list_until(']', [&] {
      const std::string domain = in_.word();
      in_.expect(":");
      const std::string word = in_.word();
      const std::optional<int> version = signed_number_in<int>(word);
      if (!version) throw Error("expected a version, not " + in_quotes(word));
      opsets[domain == "ai.onnx" ? "" : domain] = *version;
    });
  }

  std::vector<Function> parse_functions(const Model& caller) {
    std::vector<Function> functions;
    while (!in_.is_at_end()) functions.push_back(parse_function(caller));
    return functions;
  }

  Function parse_function(const Model& caller) {
    const Header header = parse_header(caller.opsets());
    const auto body = std::make_shared<Model>(header.opsets, caller.ir_version());
    model_ = body.get();
    Function function{header.domain, in_.name(), header.overload, {}, body};
    if (in_.accept('<')) in_.list_until('>', [&] { function.attributes.push_back(parse_attribute(body->graph())); });
    parse_graph(body->graph());
    return function;
  }

  /// From the inputs on.
  void parse_graph(Graph& graph) {
    const Nesting nested(depth_);
    in_.expect("(");
    for (const Declaration& input : parse_declarations(')')) {
      graph.add_input(input.name, input.type);
      if (input.content) graph.add_initializer(input.name, *input.content);
    }
    in_.expect("=>(");
    const std::vector<Declaration> outputs = parse_declarations(')');
    const std::vector<Declaration> others = in_.accept('<') ? parse_declarations('>') : std::vector<Declaration>();
    for (const Declaration& other : others) {
      if (other.content) graph.add_initializer(other.name, *other.content);
    }
    in_.expect("{");
    while (!in_.accept('}')) {
      if (in_.is_at_end()) in_.fail_expecting("\"}\"");
      parse_node(graph);
    }
    for (const Declaration& other : others) {
      const Value* value = graph.find(other.name);
      if (value == nullptr) throw Error("the value " + in_quotes(other.name) + " is not defined");
      if (!other.content) model_->edit(*value).declare_type(other.type);
    }
    for (const Declaration& output : outputs) graph.add_output(output.name, output.type);
  }

  std::vector<Declaration> parse_declarations(char closing) {
    std::vector<Declaration> list;
    in_.list_until(closing, [&] {
      Declaration& declaration = list.emplace_back();
      if (is_at_type()) declaration.type = parse_type();
      declaration.name = in_.name();
      if (in_.accept('=')) declaration.content = parse_elements(declaration.type);
    });
    return list;
  }

  bool is_at_type() {
    Scanner ahead = in_;
    if (ahead.peek() == '"') return false;
    const std::string word = ahead.word();
    if (word == "seq" || word == "optional" || word == "map" || word == "sparse_tensor") return ahead.peek() == '(';
    return parse_element_type(word) && ahead.peek() != ',' && ahead.peek() != ')' && ahead.peek() != '(';
  }

  Type parse_type() {
    const Nesting nested(depth_);
    const std::string word = in_.word();
    if (in_.accept('(')) {
      const Type first = parse_type();
      const Type last = in_.accept(',') ? parse_type() : first;
      in_.expect(")");
      if (word == "map") return Type::map(first.element_type, last);
      if (word == "sparse_tensor") return {Type::Kind::SparseTensor, last.element_type, last.shape};
      return word == "seq" ? Type::sequence(last) : Type::optional(last);
    }
    const std::optional<ElementType> element_type = parse_element_type(word);
    if (!element_type) throw Error("expected a type, not " + in_quotes(word));
    Shape shape;
    if (in_.accept('[')) {
      if (in_.accept(']')) return Type::tensor(*element_type);
      in_.list_until(']', [&] { shape.push_back(parse_dim()); });
    }
    return Type::tensor(*element_type, shape);
  }

  Dim parse_dim() {
    if (in_.accept('?')) return Dim::unknown();
    const std::string word = in_.word();
    if (!looks_like_integer(word)) return word.empty() ? Dim::unknown() : Dim::symbol(word);
    return to_integer(word) < 0 ? Dim::unknown() : to_integer(word);
  }

  std::vector<std::string> parse_words(char closing) {
    std::vector<std::string> words;
    in_.list_until(closing, [&] { words.push_back(in_.word()); });
    return words;
  }

  Tensor parse_elements(const Type& type) {
    if (!type.shape) throw Error("a tensor needs a shape");
    Sizes sizes;
    for (const Dim& dim : *type.shape) sizes.push_back(dim.integer());
    in_.expect("{");
    const std::vector<std::string> words = parse_words('}');
    const int bits = bit_width(type.element_type);
    const bool is_coded = is_floating(type.element_type) ? bits < 32 : is_integer(type.element_type) && bits < 8;
    if (is_coded && std::ranges::all_of(words, looks_like_integer)) return tensor_of_codes(type, sizes, words);
    if (std::ssize(words) != element_count(sizes))
      throw Error(type.to_string() + " cannot have " + std::to_string(words.size()) + " elements");
    if (type.element_type == ElementType::String) return Tensor::of(sizes, words);
    Tensor tensor(type.element_type, sizes);
    if (is_floating(type.element_type)) {
      tensor.assign(converted<double>(words, to_real));
    } else {
      tensor.assign(converted<int64_t>(words, to_integer));
    }
    return tensor;
  }

  void parse_node(Graph& graph) {
    std::string name;
    if (in_.accept('[')) {
      name = in_.word();
      in_.expect("]");
    }
    const std::vector<std::string> outputs = parse_words('=');
    const std::string op = in_.name();
    const std::string overload = in_.accept(':') ? in_.word() : "";
    const size_t dot = op.rfind('.');
    const std::string domain = dot == std::string::npos ? "" : op.substr(0, dot);
    const std::string op_type = op.substr(dot + 1);
    if (domain != "ai.onnx" && !model_->opsets().contains(domain)) model_->set_opset(domain, 1);

    std::vector<Attribute> attributes;
    const auto parse_attributes = [&] {
      if (in_.accept('<')) in_.list_until('>', [&] { attributes.push_back(parse_attribute(graph)); });
    };
    parse_attributes();
    in_.expect("(");
    const std::vector<std::string> inputs = parse_words(')');
    parse_attributes();
    Node& node = graph.add_node({domain, op_type, overload}, {inputs.begin(), inputs.end()}, outputs, attributes);
    node.set_name(name);
    if (source_.check) source_.check(node);
  }

  Attribute parse_attribute(Graph& graph) {
    Attribute attribute{in_.name(), {}};
    const std::string kind = in_.accept(':') ? in_.word() : "";
    if (!in_.accept('=')) return attribute;
    if (in_.accept('@')) {
      // A file states the kind of a reference.
      attribute.reference = in_.name();
      if (kind == "int") attribute.value = int64_t{0};
      if (kind == "float") attribute.value = 0.0F;
      if (kind == "string") attribute.value = std::string();
      if (kind == "ints" || kind == "floats" || kind == "strings") attribute.value = list_of({}, kind);
    } else if (in_.accept('[')) {
      const bool has_strings = in_.peek() == '"';
      attribute.value = list_of(parse_words(']'), has_strings ? "strings" : kind);
    } else {
      attribute.value = parse_single_value(graph, kind);
    }
    return attribute;
  }

  static AttributeValue list_of(const std::vector<std::string>& words, std::string_view kind) {
    if (kind == "strings") return words;
    if (kind != "floats" && std::ranges::all_of(words, looks_like_integer))
      return converted<int64_t>(words, to_integer);
    return converted<float>(words, to_real);
  }

  AttributeValue parse_single_value(Graph& graph, std::string_view kind) {
    if (kind == "type_proto" || is_at_type()) {
      const Type type = parse_type();
      in_.word();
      in_.accept('=');
      return in_.peek() == '{' ? AttributeValue(StoredTensor::of(parse_elements(type))) : type;
    }
    const bool is_quoted = in_.peek() == '"';
    const std::string word = in_.word();
    if (in_.peek() == '(') {
      Graph& subgraph = graph.add_subgraph(word);
      parse_graph(subgraph);
      return &subgraph;
    }
    if (is_quoted) return word;
    if (kind != "float" && looks_like_integer(word)) return to_integer(word);
    return static_cast<float>(to_real(word));
  }

  Scanner in_;
  const TextSource& source_;
  size_t depth_ = 0;
  Model* model_ = nullptr;  ///< the model, or the function's body, that is being built
};

}  // namespace

Model parse_model(std::string_view text, const TextSource& source) { return TextParser(text, source).model(); }

std::vector<Function> parse_functions(std::string_view text, const TextSource& source) {
  return TextParser(text, source).functions();
}

}  // namespace onnxray
