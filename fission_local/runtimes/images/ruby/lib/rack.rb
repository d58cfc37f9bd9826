# frozen_string_literal: true

require 'stringio'
require 'time'
require 'uri'

# The part of Rack 2 that handlers use.
module Rack
  module Utils
    module_function

    def escape(text) = URI.encode_www_form_component(text)
    def unescape(text) = URI.decode_www_form_component(text)

    def parse_nested_query(query)
      query.to_s.split(/[&;] */).reject(&:empty?).each_with_object({}) do |pair, params|
        name, value = pair.split('=', 2).map { |part| unescape(part) }
        store(params, name, value)
      end
    end

    # `a[b]` makes a hash, and `a[]` a list.
    def store(params, name, value)
      *parents, last = name.scan(/[^\[\]]+/)
      return unless last

      target = parents.reduce(params) { |hash, key| hash[key] ||= {} }
      name.end_with?('[]') ? (target[last] ||= []) << value : target[last] = value
    end
  end

  class Builder
    def self.parse_file(path) = [new { instance_eval(File.read(path).delete_prefix("\uFEFF"), path) }, {}]

    def initialize(&block)
      @middleware = []
      instance_eval(&block)
    end

    def use(middleware, *rest) = @middleware.unshift(->(inner) { middleware.new(inner, *rest) })
    def run(application) = @application = application
    def call(env) = (@whole ||= @middleware.reduce(@application) { |inner, wrap| wrap.call(inner) }).call(env)
  end

  class Request
    attr_reader :env

    def initialize(env)
      @env = env
    end

    { request_method: 'REQUEST_METHOD', path_info: 'PATH_INFO', script_name: 'SCRIPT_NAME', query_string: 'QUERY_STRING',
      content_type: 'CONTENT_TYPE', content_length: 'CONTENT_LENGTH', user_agent: 'HTTP_USER_AGENT',
      referer: 'HTTP_REFERER', referrer: 'HTTP_REFERER', host_with_port: 'HTTP_HOST', ip: 'REMOTE_ADDR',
      scheme: 'rack.url_scheme', body: 'rack.input', logger: 'rack.logger' }.each do |name, key|
      define_method(name) { env[key] }
    end

    %w[GET POST PUT PATCH DELETE HEAD OPTIONS].each do |verb|
      define_method("#{verb.downcase}?") { request_method == verb }
    end

    def get_header(name) = env[name]
    def has_header?(name) = env.key?(name)
    def each_header(&block) = env.each(&block)
    def path = script_name + path_info
    def fullpath = query_string.empty? ? path : "#{path}?#{query_string}"
    def base_url = "#{scheme}://#{host_with_port}"
    def url = base_url + fullpath
    def host = host_with_port.to_s.sub(/:\d+\z/, '')
    def port = (host_with_port.to_s[/:(\d+)\z/, 1] || 80).to_i
    def ssl? = false
    def xhr? = env['HTTP_X_REQUESTED_WITH'] == 'XMLHttpRequest'
    def media_type = content_type&.slice(/\A[^;,\s]+/)&.downcase
    def cookies = env['HTTP_COOKIE'].to_s.scan(/([^=;\s]+)=([^;]*)/).to_h.transform_values { |text| Utils.unescape(text) }
    def params = self.GET.merge(self.POST)
    def [](name) = params[name.to_s]
    def GET = Utils.parse_nested_query(query_string)

    def form_data?
      (post? && media_type.nil?) || %w[application/x-www-form-urlencoded multipart/form-data].include?(media_type)
    end

    def POST
      return {} unless form_data?

      boundary = content_type&.slice(/boundary="?([^";]+)/i, 1)
      boundary ? multipart(boundary) : Utils.parse_nested_query(body.string)
    end

    private

    def multipart(boundary)
      "\r\n#{body.string}".b.split("\r\n--#{boundary}").each_with_object({}) do |part, params|
        head, content = part.split("\r\n\r\n", 2)
        name = head&.force_encoding('UTF-8')&.slice(/\bname="([^"]*)"/, 1) or next
        filename = head[/\bfilename="([^"]*)"/, 1]
        upload = filename && { filename:, name:, head:, type: head[/^content-type:\s*(\S+)/i, 1], tempfile: StringIO.new(content) }
        Utils.store(params, name, upload || content.force_encoding('UTF-8'))
      end
    end
  end

  class Response
    attr_accessor :status, :body
    attr_reader :headers
    alias header headers

    def initialize(body = nil, status = 200, headers = {})
      @body = body.respond_to?(:to_str) ? [body] : body || []
      @status = status.to_i
      @headers = headers.dup
      yield self if block_given?
    end

    def [](name) = headers[name]
    def set_header(name, value) = headers[name] = value
    alias []= set_header

    def content_type=(type)
      set_header('Content-Type', type)
    end

    def redirect(target, status = 302)
      self.status = status
      set_header('Location', target)
    end

    def write(text) = body << text.to_s
    def finish = [status, headers, body]
    alias to_a finish
  end
end
