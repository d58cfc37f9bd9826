SET default_transaction_read_only = off;
SET client_encoding = 'UTF8';
SET standard_conforming_strings = on;
CREATE ROLE console_38c70393;
ALTER ROLE console_38c70393 WITH NOSUPERUSER INHERIT CREATEROLE NOCREATEDB LOGIN NOREPLICATION NOBYPASSRLS PASSWORD 'SCRAM-SHA-256$4096:yo8dZ4/2yZJbjzbkSdyslA==$rR1tjGi0b2SDTBPDbSI8DnnAuBng9o0ctuejqIlKhso=:rDcCoLp1LyBi/YNMWSQpdIkV7Frhzfutee8GHadtq2U=';
CREATE ROLE fission_cf242751608e36d4_916454cc;
ALTER ROLE fission_cf242751608e36d4_916454cc WITH NOSUPERUSER NOINHERIT NOCREATEROLE NOCREATEDB LOGIN NOREPLICATION NOBYPASSRLS CONNECTION LIMIT 8 PASSWORD 'SCRAM-SHA-256$4096:lHZtX7Lj+BbzP2D40qZu8Q==$78C5Kr7MaWVuZdWdnbzNpqU7Ub0ZgN/iyHVWSR+ohis=:PVn8rD11rA/iQU2MZH1K+yUk8YyJhr1fcGWdoogs2HQ=';
ALTER ROLE fission_cf242751608e36d4_916454cc SET search_path TO 'public';
ALTER ROLE fission_cf242751608e36d4_916454cc SET statement_timeout TO '30s';
ALTER ROLE fission_cf242751608e36d4_916454cc SET default_transaction_read_only TO 'on';
GRANT fission_cf242751608e36d4_916454cc TO console_38c70393 WITH ADMIN OPTION, INHERIT FALSE, SET FALSE GRANTED BY admin;
SET client_encoding = 'UTF8';
SET standard_conforming_strings = on;
SELECT pg_catalog.set_config('search_path', '', false);
SET check_function_bodies = false;
SET xmloption = content;
SET client_min_messages = warning;
SET row_security = off;
CREATE DATABASE console_38c70393 WITH TEMPLATE = template0 ENCODING = 'UTF8' LOCALE_PROVIDER = libc LOCALE = 'C';
ALTER DATABASE console_38c70393 OWNER TO console_38c70393;
\connect console_38c70393
SET client_encoding = 'UTF8';
SET standard_conforming_strings = on;
SELECT pg_catalog.set_config('search_path', '', false);
SET check_function_bodies = false;
SET xmloption = content;
SET client_min_messages = warning;
SET row_security = off;
CREATE FUNCTION public.audit_log_refuse() RETURNS trigger
    LANGUAGE plpgsql
    AS $$ BEGIN RAISE EXCEPTION 'audit_log is append-only'; END $$;
ALTER FUNCTION public.audit_log_refuse() OWNER TO console_38c70393;
SET default_tablespace = '';
SET default_table_access_method = heap;
CREATE TABLE public.audit_head (
    id integer NOT NULL,
    last_id bigint NOT NULL,
    last_hash text NOT NULL
);
ALTER TABLE public.audit_head OWNER TO console_38c70393;
CREATE TABLE public.audit_log (
    id bigint NOT NULL,
    at timestamp with time zone NOT NULL,
    namespace text NOT NULL,
    actor text NOT NULL,
    action text NOT NULL,
    target text NOT NULL,
    function_name text,
    detail text NOT NULL,
    request_id text,
    hash text NOT NULL
);
ALTER TABLE public.audit_log OWNER TO console_38c70393;
CREATE TABLE public.console_jobs (
    name text NOT NULL,
    turn bigint NOT NULL,
    due_at timestamp with time zone NOT NULL,
    state text
);
ALTER TABLE public.console_jobs OWNER TO console_38c70393;
CREATE TABLE public.console_schema_version (
    version_num character varying(32) NOT NULL
);
ALTER TABLE public.console_schema_version OWNER TO console_38c70393;
CREATE TABLE public.forwarded_calls (
    id bigint NOT NULL,
    namespace text NOT NULL,
    function_name text NOT NULL,
    routed boolean NOT NULL,
    http_method text NOT NULL,
    status_code integer,
    calls integer NOT NULL,
    first_started double precision NOT NULL
);
ALTER TABLE public.forwarded_calls OWNER TO console_38c70393;
CREATE SEQUENCE public.forwarded_calls_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;
ALTER SEQUENCE public.forwarded_calls_id_seq OWNER TO console_38c70393;
ALTER SEQUENCE public.forwarded_calls_id_seq OWNED BY public.forwarded_calls.id;
CREATE TABLE public.grafana_tenants (
    namespace text NOT NULL,
    role_name text NOT NULL,
    org_id bigint,
    fingerprint text
);
ALTER TABLE public.grafana_tenants OWNER TO console_38c70393;
CREATE TABLE public.invocations (
    id bigint NOT NULL,
    namespace text NOT NULL,
    function_name text NOT NULL,
    started_at timestamp with time zone NOT NULL,
    trigger_type text,
    route text,
    http_method text,
    duration_ms bigint,
    status_code integer,
    cold_start boolean,
    request_bytes bigint,
    response_bytes bigint,
    error_msg text,
    recorded_by text,
    event_type text
);
ALTER TABLE public.invocations OWNER TO console_38c70393;
CREATE SEQUENCE public.invocations_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;
ALTER SEQUENCE public.invocations_id_seq OWNER TO console_38c70393;
ALTER SEQUENCE public.invocations_id_seq OWNED BY public.invocations.id;
CREATE VIEW public.tenant_invocations WITH (security_barrier='true') AS
 SELECT namespace,
    function_name,
    trigger_type,
    route,
    http_method,
    started_at,
    duration_ms,
    status_code,
    cold_start,
    request_bytes,
    response_bytes,
    error_msg,
    recorded_by,
    COALESCE(event_type, 'invoke'::text) AS event_type
   FROM public.invocations
  WHERE (namespace = ( SELECT grafana_tenants.namespace
           FROM public.grafana_tenants
          WHERE (grafana_tenants.role_name = SESSION_USER)));
ALTER VIEW public.tenant_invocations OWNER TO console_38c70393;
CREATE TABLE public.token_spending (
    namespace text NOT NULL,
    day date NOT NULL,
    tokens bigint NOT NULL
);
ALTER TABLE public.token_spending OWNER TO console_38c70393;
CREATE TABLE public.written_batches (
    id text NOT NULL,
    written_at timestamp with time zone NOT NULL
);
ALTER TABLE public.written_batches OWNER TO console_38c70393;
ALTER TABLE ONLY public.forwarded_calls ALTER COLUMN id SET DEFAULT nextval('public.forwarded_calls_id_seq'::regclass);
ALTER TABLE ONLY public.invocations ALTER COLUMN id SET DEFAULT nextval('public.invocations_id_seq'::regclass);
COPY public.audit_head (id, last_id, last_hash) FROM stdin;
1	19	c19df31176ae4536f0303db847d55a8e3d9808c3a9acaee4e5a4aa021648826e
\.
COPY public.audit_log (id, at, namespace, actor, action, target, function_name, detail, request_id, hash) FROM stdin;
1	2026-12-30 17:26:04.619548+09	fission-83184310187fb4f3	bob-0.1.0-postgres@deck.example	function.create	first	first	{"language": "python"}	1b03e6cf7cb1c5d3cfb6d6a569b83a47	4d5fe469dcc30a9cb40383eb5a54032b35e1a741d4e94142936dd6eed9cc5a02
2	2026-12-30 17:26:07.216034+09	fission-cf242751608e36d4	ada-0.1.0-postgres@example.com	function.create	greet	greet	{"language": "python"}	c20c64a273227ae11ad3c26bb03ddba9	c1533e1af9f36a6d90756936ba747204afb1659ea9cf9fdf3fe4f0b21474506c
3	2026-12-30 17:26:08.702825+09	fission-cf242751608e36d4	ada-0.1.0-postgres@example.com	function.update	greet	greet	{"changed": "code"}	39d8e9d460e15f37b33c741fc8a26ece	8613c25e171e788925ab9845770c9eaed6cc8546a3bec90bb306c10270ea6f8c
4	2026-12-30 17:26:09.859586+09	fission-cf242751608e36d4	ada-0.1.0-postgres@example.com	function.update	greet	greet	{"changed": "code"}	e7679e707e1e6a03df9a95b6dcb13f93	5178f3f7388565ef16ea7da1e39a600ae3876b002a4406beafd3cd6428cd733e
5	2026-12-30 17:26:10.67847+09	fission-cf242751608e36d4	ada-0.1.0-postgres@example.com	function.rollback	greet	greet	{"revision": 2}	12a5def20534733cd03a6b2dcd9053f5	52cfdeac90d1860ebccf6f1014ef7f45d02cb5f7018a5a18dc44abb4beb57c34
6	2026-12-30 17:26:11.830954+09	fission-cf242751608e36d4	ada-0.1.0-postgres@example.com	function.update	greet	greet	{"changed": "variables"}	0280a9990605d5f2c96fab1fae5340c0	072b8827bdcd01a1ee0ca97ba24edd6b3d5d51e478a708662c39b8ecedbdf12c
7	2026-12-30 17:26:12.108499+09	fission-cf242751608e36d4	ada-0.1.0-postgres@example.com	function.update	greet	greet	{"changed": "timeout"}	86cf5a2f1422cd3e78d54f65fe92c631	d461fff4ae8944ccc39c59e244b929393323aac6e9a56b66aad65832bb7ebf66
8	2026-12-30 17:26:12.863762+09	fission-cf242751608e36d4	ada-0.1.0-postgres@example.com	function.create	project	project	{"language": "python"}	0ebf6f217390fa35b13d29409cb0980a	4b4156020ec0b8469bde6a600bf0ccb52d5ec0281e15be7a7e2b76633b41b967
9	2026-12-30 17:26:14.846705+09	fission-cf242751608e36d4	ada-0.1.0-postgres@example.com	function.update	project	project	{"changed": "archive"}	caae1b11c6aab5235ef468bc9fa867c3	95c155e03c6c2a30d4e9c607eceb081f17e4b5d4b4760135971795015b2e6f9b
10	2026-12-30 17:26:15.977483+09	fission-cf242751608e36d4	ada-0.1.0-postgres@example.com	function.create	brief	brief	{"language": "nodejs"}	5bdc8fc15dcd86b3ab0c84442c5b6d4c	302ea20676c128abb2fb7f629272bb8b5caa1585ea8e3cd9c4473e9959450afe
11	2026-12-30 17:26:27.129113+09	fission-cf242751608e36d4	ada-0.1.0-postgres@example.com	function.create	built	built	{"language": "python"}	f5fbf8faeb7aa1c4c2a4a5a046397f8c	9cb68cab3d4fd02ae0483232b024accddecda65b802cc91cc3865837ae81c94b
12	2026-12-30 17:26:27.618504+09	fission-cf242751608e36d4	ada-0.1.0-postgres@example.com	function.clone	gone	gone	{"from": "greet"}	849670e396a279f5036955979d22b417	8e01e6de20b9670821eca4c124ac903092fcd7ce5bbade15b36f962efa6c6096
13	2026-12-30 17:26:28.647294+09	fission-cf242751608e36d4	ada-0.1.0-postgres@example.com	function.delete	gone	gone	{}	41f3f28ee050f2d2fc4fdbf3e02344f0	f7287f180b1ed8070bc34e8cfe0d4370bd19fd528b0f88a40ab140f15b4843dc
14	2026-12-30 17:26:29.308633+09	fission-cf242751608e36d4	ada-0.1.0-postgres@example.com	gateway-token.rotate	fission-cf242751608e36d4	\N	{}	bf0e3f5f2aea8f8c133301c1387da496	08c6f5a9c3575c3e4d518ddccc7a0f71cde8ef179951a7af0e36973b4577bae0
15	2026-12-30 17:26:29.352097+09	fission-cf242751608e36d4	ada-0.1.0-postgres@example.com	gateway-token.rotate	fission-cf242751608e36d4	\N	{}	7c98bb0cbb5e7c3a9226a2fa11477346	e512bf1391c4b5c02064020ff4e682579ecd0eb4af0e692c2b5f92574c69071d
16	2026-12-30 17:26:29.499558+09	fission-cf242751608e36d4	ada-0.1.0-postgres@example.com	kwtrigger.create	watch	brief	{"function": "brief"}	a673aff1ca607ee211f130c0c12c74cb	57a1da68e5c6e1da0f4ba9b2d727bc73145d31e5a8aa4e70211337b73a88e5a0
17	2026-12-30 17:26:30.032313+09	fission-cf242751608e36d4	ada-0.1.0-postgres@example.com	mqtrigger.create	jobs	project	{"function": "project"}	92497ab0cbb949219cd088f2e1c44b79	5e63242d9772392bde518521f9c40628f032972ebfc682a3525bc8ca9fccbfac
18	2026-12-30 17:26:56.353551+09	fission-cf242751608e36d4	ada-0.1.0-postgres@example.com	timetrigger.create	tick	greet	{"function": "greet"}	32c34e766aa640bf9f18bc7fb3cb0906	4911467235fc8eeded92e374289c8bf6eeffe171b48b0583e7e2a1dbd009dec2
19	2026-12-30 17:27:00.184558+09	fission-cf242751608e36d4	ada-0.1.0-postgres@example.com	timetrigger.update	tick	greet	{"function": "greet", "changed": ["cron", "subpath"]}	7bb99906d286e3d2dfb7de6a686754ce	c19df31176ae4536f0303db847d55a8e3d9808c3a9acaee4e5a4aa021648826e
\.
COPY public.console_jobs (name, turn, due_at, state) FROM stdin;
retention	1	2026-12-30 18:20:01.298764+09	\N
grafana/fission-cf242751608e36d4	2	2026-12-30 17:26:29.157505+09	\N
router-calls	214	2026-12-30 17:27:10.762478+09	{"began":1798619162.289139,"readings":{"http://127.0.0.1:23549/metrics":{"started":1798619025.1500754,"counters":[[["fission-ab913de6126e53cd","brief","/fission-ab913de6126e53cd/shared-0.1.0-sqlite","GET",200],1,2.911323901000287],[["fission-ab913de6126e53cd","built","/fission-ab913de6126e53cd/shared-0.1.0-sqlite-built","GET",200],1,1.6855130410003767],[["fission-ab913de6126e53cd","greet","/fission-ab913de6126e53cd/shared-0.1.0-sqlite-greet","GET",200],1,1.7558891549997497],[["fission-ab913de6126e53cd","project","/fission-ab913de6126e53cd/shared-0.1.0-sqlite-items/{id}","GET",200],1,2.6927886480007146],[["fission-26563b527e5296bf","first","/fission-26563b527e5296bf/shared-0.1.0-sqlite","GET",200],1,1.2502232309998362],[["fission-ab913de6126e53cd","greet","","POST",200],5,0.07533643299757387],[["fission-ab913de6126e53cd","project","","POST",200],1,0.01602018699850305],[["fission-cf242751608e36d4","brief","/fission-cf242751608e36d4/shared-0.1.0-postgres","GET",200],1,1.9092345259996364],[["fission-cf242751608e36d4","built","/fission-cf242751608e36d4/shared-0.1.0-postgres-built","GET",200],1,1.6183343839984445],[["fission-cf242751608e36d4","greet","/fission-cf242751608e36d4/shared-0.1.0-postgres-greet","GET",200],1,2.174826488997496],[["fission-cf242751608e36d4","project","/fission-cf242751608e36d4/shared-0.1.0-postgres-items/{id}","GET",200],1,1.9384161869966192],[["fission-83184310187fb4f3","first","/fission-83184310187fb4f3/shared-0.1.0-postgres","GET",200],1,1.6025342049979372],[["fission-cf242751608e36d4","greet","","POST",200],5,0.05995338700085995],[["fission-cf242751608e36d4","project","","POST",200],1,0.003651539002021309]],"seen_at":1798619230.2463179}},"counted":[],"forwarded":[]}
\.
COPY public.console_schema_version (version_num) FROM stdin;
0001
\.
COPY public.forwarded_calls (id, namespace, function_name, routed, http_method, status_code, calls, first_started) FROM stdin;
\.
COPY public.grafana_tenants (namespace, role_name, org_id, fingerprint) FROM stdin;
fission-cf242751608e36d4	fission_cf242751608e36d4_916454cc	2	87d27946fc775e7a91776463ea9e32ec80c6c7f5e4c825ffbba6f460138f7426
\.
COPY public.invocations (id, namespace, function_name, started_at, trigger_type, route, http_method, duration_ms, status_code, cold_start, request_bytes, response_bytes, error_msg, recorded_by, event_type) FROM stdin;
1	fission-83184310187fb4f3	first	2026-12-30 17:26:04.619516+09	console			0	200	\N	0	0		console	create
2	fission-cf242751608e36d4	greet	2026-12-30 17:26:07.215998+09	console			0	200	\N	0	0		console	create
3	fission-cf242751608e36d4	greet	2026-12-30 17:26:08.702792+09	console			0	200	\N	0	0		console	update
4	fission-cf242751608e36d4	greet	2026-12-30 17:26:09.859558+09	console			0	200	\N	0	0		console	update
5	fission-cf242751608e36d4	greet	2026-12-30 17:26:10.678445+09	console			0	200	\N	0	0		console	update
6	fission-cf242751608e36d4	greet	2026-12-30 17:26:11.830925+09	console			0	200	\N	0	0		console	update
7	fission-cf242751608e36d4	greet	2026-12-30 17:26:12.108478+09	console			0	200	\N	0	0		console	update
8	fission-cf242751608e36d4	project	2026-12-30 17:26:12.863709+09	console			0	200	\N	0	0		console	create
9	fission-cf242751608e36d4	project	2026-12-30 17:26:14.846684+09	console			0	200	\N	0	0		console	update
10	fission-cf242751608e36d4	brief	2026-12-30 17:26:15.977459+09	console			0	200	\N	0	0		console	create
11	fission-cf242751608e36d4	built	2026-12-30 17:26:27.129093+09	console			0	200	\N	0	0		console	create
12	fission-cf242751608e36d4	gone	2026-12-30 17:26:27.618485+09	console			0	200	\N	0	0		console	clone
13	fission-cf242751608e36d4	gone	2026-12-30 17:26:28.647274+09	console			0	200	\N	0	0		console	delete
14	fission-cf242751608e36d4	brief	2026-12-30 17:26:46.560656+09	http	/shared-0.1.0-postgres	GET	1930	200	\N	0	6		console	invoke
15	fission-cf242751608e36d4	built	2026-12-30 17:26:48.49541+09	http	/shared-0.1.0-postgres-built	GET	1627	200	\N	0	7		console	invoke
16	fission-cf242751608e36d4	greet	2026-12-30 17:26:50.137208+09	http	/shared-0.1.0-postgres-greet	GET	2178	200	\N	0	10		console	invoke
17	fission-cf242751608e36d4	project	2026-12-30 17:26:52.322969+09	http	/shared-0.1.0-postgres-items/{id}	GET	1943	200	\N	0	5		console	invoke
18	fission-83184310187fb4f3	first	2026-12-30 17:26:54.270622+09	http	/shared-0.1.0-postgres	GET	1612	200	\N	0	5		console	invoke
19	fission-cf242751608e36d4	greet	2026-12-30 17:26:56.005569+09	console		POST	26	200	f	5	10		console	invoke
20	fission-cf242751608e36d4	project	2026-12-30 17:26:56.186327+09	event		POST	24	200	\N	3	5		console	invoke
21	fission-cf242751608e36d4	greet	2026-12-30 17:26:57.099904+09	cron		POST	13	200	\N	0	0		router	invoke
22	fission-cf242751608e36d4	greet	2026-12-30 17:26:58.407668+09	cron		POST	10	200	\N	0	0		router	invoke
23	fission-cf242751608e36d4	greet	2026-12-30 17:26:59.676642+09	cron		POST	19	200	\N	0	0		router	invoke
24	fission-cf242751608e36d4	greet	2026-12-30 17:27:00.516041+09	cron		POST	9	200	\N	0	0		router	invoke
\.
COPY public.token_spending (namespace, day, tokens) FROM stdin;
fission-cf242751608e36d4	2026-12-30	1234
\.
COPY public.written_batches (id, written_at) FROM stdin;
d78168da18f34f948473fc4e0fbab55b	2026-12-30 17:26:04.728517+09
ec89f2eb9968485cbbb3da69bd682845	2026-12-30 17:26:04.720062+09
6f1f27a0afa84f4f97fd23101ab3df98	2026-12-30 17:26:07.334603+09
1c60bcdceb694df5b24e05709f974d35	2026-12-30 17:26:07.361645+09
f03ede5b22ac432e8a91cff8b5812a05	2026-12-30 17:26:08.744398+09
e0cf08ff2e594f72baa5a2151500cfc6	2026-12-30 17:26:08.951698+09
ac03e2cae48a4db383d4d5d4900a5e0a	2026-12-30 17:26:10.026433+09
4b76c515e88a4ea5b2874b9c60434584	2026-12-30 17:26:10.111424+09
163b3d6371d44666888ce607f86e88e3	2026-12-30 17:26:10.863961+09
c8c1f81cc11f4e6f87a04bc7ef8217ca	2026-12-30 17:26:10.985464+09
38891a105dcb44f2a0a69ce3b5f7e3e7	2026-12-30 17:26:11.90592+09
901fae015e7a4a929a4bc212ce0df1d3	2026-12-30 17:26:12.01838+09
9d02858417924cc899f4de28af33ef9e	2026-12-30 17:26:12.242524+09
864bd031db964911a8a68e0eb607199a	2026-12-30 17:26:12.347282+09
7fda4483e7e74ee791bcdf259d9cc702	2026-12-30 17:26:12.962984+09
172f3a90904d42ca80177295d96ef8f1	2026-12-30 17:26:13.09777+09
e13d2a0d24ca45378138e93ffe521eff	2026-12-30 17:26:15.064357+09
598d4e8350154a8495c557a79a9edc08	2026-12-30 17:26:15.055901+09
1adba9441f184138ba42eb980445c783	2026-12-30 17:26:16.161718+09
9ac2be437cd340348e7f3a1e1bffb889	2026-12-30 17:26:16.182919+09
a713a0d661014fe882457af51cc8e517	2026-12-30 17:26:27.316159+09
a11f3159d125404f97e9b1996e7a438d	2026-12-30 17:26:27.368782+09
12cfa56ece664571b387e92c558ac148	2026-12-30 17:26:27.684683+09
9242dd819fb74b49b269c513115282c0	2026-12-30 17:26:27.834493+09
11e7769ddeb7407d9b523722e2d389f3	2026-12-30 17:26:28.839918+09
33c23ac7991945bb8a4e8a3843675393	2026-12-30 17:26:28.874976+09
669c3d0d88c741b3873ed80ec850cd57	2026-12-30 17:26:29.428364+09
2308984054704e1a9f5ee87c3ba0316d	2026-12-30 17:26:29.732991+09
30dda7c55929496b8ef3314e28a1bd98	2026-12-30 17:26:30.061424+09
f483b956fc5045648e0e02a92b059009	2026-12-30 17:26:48.606159+09
dd7a1483ac534cbf9ea3ce11b9f6808e	2026-12-30 17:26:50.16954+09
09c9e1bd923540dcbdc9b779aca64ab2	2026-12-30 17:26:52.514224+09
7aaa75fbb5574366bfba97cdf864144f	2026-12-30 17:26:54.304753+09
2c7190a793e8407582a4c6085723b196	2026-12-30 17:26:56.122584+09
cec5e08c7c12404b92c8b35710b02798	2026-12-30 17:26:56.430053+09
bd278c70ac6a47ddaff9d50b8c67b561	2026-12-30 17:26:56.50257+09
136b354dd753486cb7ab436e0d4d952e	2026-12-30 17:27:00.316894+09
\.
SELECT pg_catalog.setval('public.forwarded_calls_id_seq', 7, true);
SELECT pg_catalog.setval('public.invocations_id_seq', 24, true);
ALTER TABLE ONLY public.audit_head
    ADD CONSTRAINT audit_head_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.audit_log
    ADD CONSTRAINT audit_log_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.console_jobs
    ADD CONSTRAINT console_jobs_pkey PRIMARY KEY (name);
ALTER TABLE ONLY public.console_schema_version
    ADD CONSTRAINT console_schema_version_pkc PRIMARY KEY (version_num);
ALTER TABLE ONLY public.forwarded_calls
    ADD CONSTRAINT forwarded_calls_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.grafana_tenants
    ADD CONSTRAINT grafana_tenants_pkey PRIMARY KEY (namespace);
ALTER TABLE ONLY public.grafana_tenants
    ADD CONSTRAINT grafana_tenants_role_name_key UNIQUE (role_name);
ALTER TABLE ONLY public.invocations
    ADD CONSTRAINT invocations_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.token_spending
    ADD CONSTRAINT token_spending_pkey PRIMARY KEY (namespace, day);
ALTER TABLE ONLY public.written_batches
    ADD CONSTRAINT written_batches_pkey PRIMARY KEY (id);
CREATE INDEX audit_log_by_tenant ON public.audit_log USING btree (namespace, id);
CREATE INDEX console_invocations_by_tenant ON public.invocations USING btree (namespace, started_at);
CREATE INDEX console_invocations_by_time ON public.invocations USING btree (started_at);
CREATE TRIGGER audit_log_append_only BEFORE DELETE OR UPDATE OR TRUNCATE ON public.audit_log FOR EACH STATEMENT EXECUTE FUNCTION public.audit_log_refuse();
GRANT CONNECT ON DATABASE console_38c70393 TO fission_cf242751608e36d4_916454cc;
GRANT USAGE ON SCHEMA public TO fission_cf242751608e36d4_916454cc;
GRANT SELECT ON TABLE public.tenant_invocations TO fission_cf242751608e36d4_916454cc;
