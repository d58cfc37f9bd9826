# frozen_string_literal: true

# Runs inside Fission's Ruby image: exports the variables, loads the handler, and translates each call.
# The server loads every .rb file of the package in order of name, and this one comes first.
require 'json'

module FissionAdapter
  ROOT = File.dirname(__FILE__)
  STEM = File.basename(__FILE__, '.rb').sub(/\A\d+_/, '')
  SETTINGS = JSON.parse(File.read(File.join(ROOT, "#{STEM}.json")))
  SECRETS = ENV['FISSION_SECRETS_DIR'].to_s.empty? ? '/secrets' : ENV['FISSION_SECRETS_DIR']
  ENVELOPE_KEYS = %w[body status statusCode headers isBase64Encoded].freeze
  # These count only beside `statusCode`, so that data with a key of the same name stays data.
  LAMBDA_KEYS = %w[cookies multiValueHeaders statusDescription].freeze

  # Answers in place of the server's specializers, which would load whatever code a caller names.
  module BlockSpecialize
    # A restarted fetcher asks for this function again, and the pod is not ready until that succeeds.
    REPEAT = { 'filepath' => ROOT, 'functionName' => 'fission_adapter' }.freeze
    NOT_FOUND = 'Not found'

    def call(env)
      asked = JSON.parse(env['rack.input'].read)
      asked.is_a?(Hash) && asked >= REPEAT ? [201, { 'Content-Length' => '0' }, []] : refusal
    rescue JSON::ParserError
      refusal
    end

    private

    def refusal
      [404, { 'Content-Length' => NOT_FOUND.bytesize.to_s }, [NOT_FOUND]]
    end
  end

  class << self
    def start
      $stdout.sync = true
      Dir.chdir(ROOT)
      export_variables
      $LOAD_PATH.unshift(*gem_paths)
      $LOAD_PATH.push(ROOT, File.join(ROOT, 'lib'))
      %w[front failure time_limit].each { |part| require File.join(ROOT, "#{STEM}_#{part}.rb") }
      TimeLimit.start_watching
      servers = ObjectSpace.each_object(Rack::Builder).to_a # before the user's code makes its own
      SETTINGS['application'] ? Front.wrap_servers(servers, load_application) : serve_handler(servers)
      skip_remaining_files
      block_specialize
    end

    def call(context)
      load_handler if Failure.retry?
      return Failure.call if Failure.cause

      name_variables(context.request)
      takes_context = @handler.parameters.any? { |kind, _| %i[req opt rest].include?(kind) }
      TimeLimit.within { reply(takes_context ? @handler.call(context) : @handler.call) }
    rescue ScriptError, SystemStackError => e
      raise e.full_message(highlight: false) # the server answers only for a StandardError
    end

    # Thin sends several lines only for cookies, and drops all but the first of any other header.
    def header_text(name, value)
      Array(value).join("\n").gsub("\n", name.to_s.casecmp?('set-cookie') ? "\n" : ', ')
    end

    private

    def load_application
      require File.join(ROOT, "#{STEM}_rack.rb")
      RackApplication.start(File.join(ROOT, SETTINGS['file']), SETTINGS['symbol'])
    end

    def serve_handler(servers)
      load_handler
      Front.wrap_servers(servers)
    end

    def load_handler
      @handler = Failure.attempt do
        SETTINGS['files'].each { |file| require File.join(ROOT, file) }
        file, symbol = SETTINGS.values_at('file', 'symbol')
        main = TOPLEVEL_BINDING.receiver
        main.respond_to?(symbol, true) ? main.method(symbol) : raise(Failure::Unusable, "#{file} has no method named #{symbol}")
      end
    end

    # The server has the route's variables as bytes, under their names in lower case.
    def name_variables(request)
      found = request.path_parameters.each_value { |value| value.force_encoding('UTF-8') unless value.frozen? }
      spelled = SETTINGS.fetch('variables', []).to_h { |name| [name, found[name.downcase]] }.compact
      request.define_singleton_method(:path_parameters) { found.merge(spelled) }
    end

    def block_specialize
      %w[Fission::Specializer Fission::V2::Specializer].each do |name|
        Object.const_get(name).singleton_class.prepend(BlockSpecialize) if Object.const_defined?(name)
      end
    end

    # Keeps the server from running the files that come after this one: tests, scripts, and those loaded already.
    def skip_remaining_files
      pending = Dir.glob('**/*.rb', base: ROOT).grep_v(/\Avendor/).to_h { |file| [File.join(ROOT, file), true] }
      { Object => :private, Kernel.singleton_class => :public }.each do |owner, visibility|
        owner.prepend(Module.new do
          define_method(:load) { |file, *rest| pending.delete(file) || super(file, *rest) }
          send(visibility, :load)
        end)
      end
    end

    def export_variables
      Dir.glob('*/*/*', base: SECRETS).each do |file|
        name = File.basename(file)
        ENV[name] = File.binread(File.join(SECRETS, file)) if name.match?(/\A[A-Za-z_][A-Za-z0-9_]*\z/)
      rescue SystemCallError, ArgumentError => e
        warn "cannot set the variable #{name}: #{e.message}"
      end
    end

    # The server finds only gems that came from a registry and keep their code in lib.
    def gem_paths
      installed = Dir.glob('vendor/bundle/ruby/*/specifications/*.gemspec', base: ROOT).flat_map do |file|
        Gem::Specification.load(File.join(ROOT, file))&.full_require_paths || []
      end
      lock = File.join(ROOT, 'Gemfile.lock')
      local = File.file?(lock) ? File.read(lock).scan(/^PATH\r?\n  remote: (.+?)\r?$/).flatten : []
      from_git = Dir.glob('vendor/bundle/ruby/*/bundler/gems/*', base: ROOT)
      installed + (local + from_git).map { |folder| File.expand_path(File.join(folder, 'lib'), ROOT) }
    end

    def reply(result)
      return respond(200, {}, result) if result.is_a?(String)
      return result.finish if defined?(Rack::Response) && result.is_a?(Rack::Response)

      if triple?(result)
        status, headers, body = result
        body = body.to_a if body.is_a?(Enumerator) # within the time limit: Thin sends nothing before its end anyway
        return [status, headers, body.is_a?(String) ? [body] : body]
      end
      fields = result.is_a?(Hash) ? result.transform_keys(&:to_s) : {}
      return respond(200, {}, result) unless envelope?(fields)

      body = fields['isBase64Encoded'] ? fields['body'].to_s.unpack1('m') : fields['body']
      respond(status_of(fields) || 200, headers_of(fields), body)
    end

    def status_of(fields)
      code = fields['statusCode']
      fields['status'] || (code.is_a?(String) && code.match?(/\A\d{3}\z/) ? code.to_i : code)
    end

    def headers_of(fields)
      pairs = [*fields['headers'], *fields['multiValueHeaders']]
      by_name = pairs.to_h { |name, value| [name.to_s.downcase, [name, value]] }
      cookies = [*by_name.dig('set-cookie', 1), *fields['cookies']]
      by_name['set-cookie'] = ['Set-Cookie', cookies] unless cookies.empty?
      by_name.values.to_h
    end

    def status?(value)
      value.is_a?(Integer) && value.between?(200, 599)
    end

    def triple?(result)
      result.is_a?(Array) && result.size == 3 && status?(result[0]) && result[1].is_a?(Hash)
    end

    def envelope?(fields)
      return false unless (fields.keys - ENVELOPE_KEYS - (fields.key?('statusCode') ? LAMBDA_KEYS : [])).empty?
      return false unless fields.values_at('headers', 'multiValueHeaders').compact.all?(Hash)

      status = status_of(fields)
      status?(status) || (status.nil? && fields.key?('body'))
    end

    # The server sends no type of its own. Bytes that are not text are left without one.
    def type_of_text(body)
      text = body.dup.force_encoding('UTF-8')
      return if text.empty? || !text.valid_encoding? || text.include?("\0")

      start = text.match(/\A\s*<(\?xml)?/)
      "text/#{start ? (start[1] ? 'xml' : 'html') : 'plain'}; charset=utf-8"
    end

    def respond(status, headers, body)
      headers = headers.to_h { |name, value| [name.to_s, header_text(name, value)] }
      named = ->(wanted) { headers.keys.any? { |name| name.casecmp?(wanted) } }
      case body
      when Hash, Array, Numeric, true, false
        body = JSON.generate(body)
        headers['Content-Type'] = 'application/json' unless named.call('Content-Type')
      end
      body = body.to_s
      type = named.call('Content-Type') ? nil : type_of_text(body)
      headers['Content-Type'] = type if type
      headers['Content-Length'] = body.bytesize.to_s unless named.call('Content-Length') || [204, 304].include?(status)
      [status, headers, [body]]
    end
  end
end

def fission_adapter(context)
  FissionAdapter.call(context)
end

FissionAdapter.start
