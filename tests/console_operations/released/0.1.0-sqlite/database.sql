BEGIN TRANSACTION;
CREATE TABLE audit_head (
	id INTEGER NOT NULL, 
	last_id BIGINT NOT NULL, 
	last_hash TEXT NOT NULL, 
	PRIMARY KEY (id)
);
INSERT INTO "audit_head" VALUES(1,19,'21e2b09c82c58a67b4be6fbce42cb8720b86aa6fecb514613881742a4f0aa954');
CREATE TABLE audit_log (
	id BIGINT NOT NULL, 
	at DATETIME NOT NULL, 
	namespace TEXT NOT NULL, 
	actor TEXT NOT NULL, 
	action TEXT NOT NULL, 
	target TEXT NOT NULL, 
	function_name TEXT, 
	detail TEXT NOT NULL, 
	request_id TEXT, 
	hash TEXT NOT NULL, 
	PRIMARY KEY (id)
);
INSERT INTO "audit_log" VALUES(1,'2026-12-30 08:24:09.961562','fission-26563b527e5296bf','bob-0.1.0-sqlite@deck.example','function.create','first','first','{"language": "python"}','5d7f1aff08248a6f2b79e3c5f2d207c7','07daeb5cacd468e59f2f99ce3fadcf1e0065e9304f268eab93318191d3f455fe');
INSERT INTO "audit_log" VALUES(2,'2026-12-30 08:24:13.079905','fission-ab913de6126e53cd','ada-0.1.0-sqlite@example.com','function.create','greet','greet','{"language": "python"}','fb3ac1b65aeac7d4643957511418136e','b78af66e959b54908f6ac6d4726917f2f58e4075a5cdd556cb35408f80369e49');
INSERT INTO "audit_log" VALUES(3,'2026-12-30 08:24:14.236637','fission-ab913de6126e53cd','ada-0.1.0-sqlite@example.com','function.update','greet','greet','{"changed": "code"}','c2143c9a5d1c20f021b6a7a748e713b2','e13b6e9c72560e65064e8619b9f739de051de842078cc2048f00b4900c3acd95');
INSERT INTO "audit_log" VALUES(4,'2026-12-30 08:24:15.176268','fission-ab913de6126e53cd','ada-0.1.0-sqlite@example.com','function.update','greet','greet','{"changed": "code"}','0e33e60cdaf510a140dad75315367bb6','50ccae534cd5654a3ef9f96e9a5ac401ef0b9edfd1bc054362c60214139eb37e');
INSERT INTO "audit_log" VALUES(5,'2026-12-30 08:24:15.979014','fission-ab913de6126e53cd','ada-0.1.0-sqlite@example.com','function.rollback','greet','greet','{"revision": 2}','8be01fcfb1221fb5db1e6ee687231c14','c131d5687737a04c4275f79dff79aaf0d1ef3929cba27764392c26e3931a9055');
INSERT INTO "audit_log" VALUES(6,'2026-12-30 08:24:16.835338','fission-ab913de6126e53cd','ada-0.1.0-sqlite@example.com','function.update','greet','greet','{"changed": "variables"}','bfa7a876e661a363df7e3de9501106e9','0e7932a0b86df7afa67cd57922419c803c1576cd01245dca3a57d56397797784');
INSERT INTO "audit_log" VALUES(7,'2026-12-30 08:24:17.143020','fission-ab913de6126e53cd','ada-0.1.0-sqlite@example.com','function.update','greet','greet','{"changed": "timeout"}','6ce7ae617f8da995b039254b0a58b52c','fad1a4757c6d10552dbf00e1f8771f0bc10f90ea6021cd3b95a88cd0a16eeae8');
INSERT INTO "audit_log" VALUES(8,'2026-12-30 08:24:17.624868','fission-ab913de6126e53cd','ada-0.1.0-sqlite@example.com','function.create','project','project','{"language": "python"}','71d98e5a9b8a7979876a1dfe933fa4c3','1e815248e981938732fa3462b2972366241f5584f958f6fb096c2f80967009b7');
INSERT INTO "audit_log" VALUES(9,'2026-12-30 08:24:18.811341','fission-ab913de6126e53cd','ada-0.1.0-sqlite@example.com','function.update','project','project','{"changed": "archive"}','d421ad97a16541e934f26f20195165eb','0c5973a4bb1319da1997a1c05f0e8032cfd8bc2cd2b739271516d26f5e485604');
INSERT INTO "audit_log" VALUES(10,'2026-12-30 08:24:19.426790','fission-ab913de6126e53cd','ada-0.1.0-sqlite@example.com','function.create','brief','brief','{"language": "nodejs"}','4c0ca711bed2d6bc3303b2a3da4752fe','907a1cf93a97f9fc6f6144bc6499d8479fd901aacd0aee984a2354fb34378e56');
INSERT INTO "audit_log" VALUES(11,'2026-12-30 08:24:33.716156','fission-ab913de6126e53cd','ada-0.1.0-sqlite@example.com','function.create','built','built','{"language": "python"}','8e619fe1a11fd615449c6f7fe15ec899','d2456cf75e05a4c1786faf48a4f2d9e37a977cd896ce91e8922f80011b27aaaa');
INSERT INTO "audit_log" VALUES(12,'2026-12-30 08:24:34.523309','fission-ab913de6126e53cd','ada-0.1.0-sqlite@example.com','function.clone','gone','gone','{"from": "greet"}','3f78bfd8324c63a3e76573dc5fc16d6e','8cfd802fed628f418fb6b3109759be8c8e4186094085734c4d31fcf8db51aab7');
INSERT INTO "audit_log" VALUES(13,'2026-12-30 08:24:35.682397','fission-ab913de6126e53cd','ada-0.1.0-sqlite@example.com','function.delete','gone','gone','{}','7bb270604cb28f9e827557a88978641f','69fee8f27b602b1f8a35db510a28b460cf8342fbf37f133b33f110cd3ada9886');
INSERT INTO "audit_log" VALUES(14,'2026-12-30 08:24:37.160308','fission-ab913de6126e53cd','ada-0.1.0-sqlite@example.com','gateway-token.rotate','fission-ab913de6126e53cd',NULL,'{}','cb8f3c2ed1ee0537981bbce8ce881111','6e3e756d06ebba76dd78b4de7ef1f18377f1a641819068396a51aebdf0514926');
INSERT INTO "audit_log" VALUES(15,'2026-12-30 08:24:37.217250','fission-ab913de6126e53cd','ada-0.1.0-sqlite@example.com','gateway-token.rotate','fission-ab913de6126e53cd',NULL,'{}','82e75ac32f95c87c6e0271ed908eaae2','af3d616ac4a10a56c020e3cb96df59dbd4dd984bd6d3a53525b07c9d9ab1a138');
INSERT INTO "audit_log" VALUES(16,'2026-12-30 08:24:37.573782','fission-ab913de6126e53cd','ada-0.1.0-sqlite@example.com','kwtrigger.create','watch','brief','{"function": "brief"}','61b42a7f5d47b7a5470bdb48e7363af2','1e430fb04c9dc1236c39365a98d28a3afa3eb1bd8020c0b2c046d6c00c4c1430');
INSERT INTO "audit_log" VALUES(17,'2026-12-30 08:24:38.214121','fission-ab913de6126e53cd','ada-0.1.0-sqlite@example.com','mqtrigger.create','jobs','project','{"function": "project"}','7fc0e7e009658b6cbf4c3c1c9a399dd0','8d1d75aff5ba7bfabffc4b38b6e865534375fc586f9926f7d8563499c60a42a8');
INSERT INTO "audit_log" VALUES(18,'2026-12-30 08:25:05.671488','fission-ab913de6126e53cd','ada-0.1.0-sqlite@example.com','timetrigger.create','tick','greet','{"function": "greet"}','b602e2d5e189a08511a905b9a852c9e7','cb4db97269e281df3dcec950349d054060ff3624add30a45acf676b950bcd4f9');
INSERT INTO "audit_log" VALUES(19,'2026-12-30 08:25:09.209605','fission-ab913de6126e53cd','ada-0.1.0-sqlite@example.com','timetrigger.update','tick','greet','{"function": "greet", "changed": ["cron", "subpath"]}','4128c2276c470036c2424d8f580a91c8','21e2b09c82c58a67b4be6fbce42cb8720b86aa6fecb514613881742a4f0aa954');
CREATE TABLE console_jobs (
	name TEXT NOT NULL, 
	turn BIGINT NOT NULL, 
	due_at DATETIME NOT NULL, 
	state TEXT, 
	PRIMARY KEY (name)
);
INSERT INTO "console_jobs" VALUES('router-calls',246,'2026-12-30 08:25:20.249029','{"began":1798619046.2922752,"readings":{"http://127.0.0.1:23549/metrics":{"started":1798619025.1500754,"counters":[[["fission-ab913de6126e53cd","brief","/fission-ab913de6126e53cd/shared-0.1.0-sqlite","GET",200],1,2.911323901000287],[["fission-ab913de6126e53cd","built","/fission-ab913de6126e53cd/shared-0.1.0-sqlite-built","GET",200],1,1.6855130410003767],[["fission-ab913de6126e53cd","greet","/fission-ab913de6126e53cd/shared-0.1.0-sqlite-greet","GET",200],1,1.7558891549997497],[["fission-ab913de6126e53cd","project","/fission-ab913de6126e53cd/shared-0.1.0-sqlite-items/{id}","GET",200],1,2.6927886480007146],[["fission-26563b527e5296bf","first","/fission-26563b527e5296bf/shared-0.1.0-sqlite","GET",200],1,1.2502232309998362],[["fission-ab913de6126e53cd","greet","","POST",200],5,0.07533643299757387],[["fission-ab913de6126e53cd","project","","POST",200],1,0.01602018699850305]],"seen_at":1798619119.7391803}},"counted":[],"forwarded":[]}');
INSERT INTO "console_jobs" VALUES('retention',1,'2026-12-30 09:18:06.306685',NULL);
CREATE TABLE console_schema_version (
	version_num VARCHAR(32) NOT NULL, 
	CONSTRAINT console_schema_version_pkc PRIMARY KEY (version_num)
);
INSERT INTO "console_schema_version" VALUES('0001');
CREATE TABLE forwarded_calls (
	id INTEGER NOT NULL, 
	namespace TEXT NOT NULL, 
	function_name TEXT NOT NULL, 
	routed BOOLEAN NOT NULL, 
	http_method TEXT NOT NULL, 
	status_code INTEGER, 
	calls INTEGER NOT NULL, 
	first_started DOUBLE NOT NULL, 
	PRIMARY KEY (id)
);
CREATE TABLE grafana_tenants (
	namespace TEXT NOT NULL, 
	role_name TEXT NOT NULL, 
	org_id BIGINT, 
	fingerprint TEXT, 
	PRIMARY KEY (namespace), 
	UNIQUE (role_name)
);
CREATE TABLE invocations (
	id INTEGER NOT NULL, 
	namespace TEXT NOT NULL, 
	function_name TEXT NOT NULL, 
	started_at DATETIME NOT NULL, 
	trigger_type TEXT, 
	route TEXT, 
	http_method TEXT, 
	duration_ms BIGINT, 
	status_code INTEGER, 
	cold_start BOOLEAN, 
	request_bytes BIGINT, 
	response_bytes BIGINT, 
	error_msg TEXT, 
	recorded_by TEXT, 
	event_type TEXT, 
	PRIMARY KEY (id)
);
INSERT INTO "invocations" VALUES(1,'fission-26563b527e5296bf','first','2026-12-30 08:24:09.962000','console','','',0,200,NULL,0,0,'','console','create');
INSERT INTO "invocations" VALUES(2,'fission-ab913de6126e53cd','greet','2026-12-30 08:24:13.080000','console','','',0,200,NULL,0,0,'','console','create');
INSERT INTO "invocations" VALUES(3,'fission-ab913de6126e53cd','greet','2026-12-30 08:24:14.237000','console','','',0,200,NULL,0,0,'','console','update');
INSERT INTO "invocations" VALUES(4,'fission-ab913de6126e53cd','greet','2026-12-30 08:24:15.176000','console','','',0,200,NULL,0,0,'','console','update');
INSERT INTO "invocations" VALUES(5,'fission-ab913de6126e53cd','greet','2026-12-30 08:24:15.979000','console','','',0,200,NULL,0,0,'','console','update');
INSERT INTO "invocations" VALUES(6,'fission-ab913de6126e53cd','greet','2026-12-30 08:24:16.835000','console','','',0,200,NULL,0,0,'','console','update');
INSERT INTO "invocations" VALUES(7,'fission-ab913de6126e53cd','greet','2026-12-30 08:24:17.143000','console','','',0,200,NULL,0,0,'','console','update');
INSERT INTO "invocations" VALUES(8,'fission-ab913de6126e53cd','project','2026-12-30 08:24:17.625000','console','','',0,200,NULL,0,0,'','console','create');
INSERT INTO "invocations" VALUES(9,'fission-ab913de6126e53cd','project','2026-12-30 08:24:18.811000','console','','',0,200,NULL,0,0,'','console','update');
INSERT INTO "invocations" VALUES(10,'fission-ab913de6126e53cd','brief','2026-12-30 08:24:19.427000','console','','',0,200,NULL,0,0,'','console','create');
INSERT INTO "invocations" VALUES(11,'fission-ab913de6126e53cd','built','2026-12-30 08:24:33.716000','console','','',0,200,NULL,0,0,'','console','create');
INSERT INTO "invocations" VALUES(12,'fission-ab913de6126e53cd','gone','2026-12-30 08:24:34.523000','console','','',0,200,NULL,0,0,'','console','clone');
INSERT INTO "invocations" VALUES(13,'fission-ab913de6126e53cd','gone','2026-12-30 08:24:35.682000','console','','',0,200,NULL,0,0,'','console','delete');
INSERT INTO "invocations" VALUES(14,'fission-ab913de6126e53cd','brief','2026-12-30 08:24:54.606000','http','/shared-0.1.0-sqlite','GET',2934,200,NULL,0,6,'','console','invoke');
INSERT INTO "invocations" VALUES(15,'fission-ab913de6126e53cd','built','2026-12-30 08:24:57.560000','http','/shared-0.1.0-sqlite-built','GET',1695,200,NULL,0,7,'','console','invoke');
INSERT INTO "invocations" VALUES(16,'fission-ab913de6126e53cd','greet','2026-12-30 08:24:59.270000','http','/shared-0.1.0-sqlite-greet','GET',1776,200,NULL,0,10,'','console','invoke');
INSERT INTO "invocations" VALUES(17,'fission-ab913de6126e53cd','project','2026-12-30 08:25:01.069000','http','/shared-0.1.0-sqlite-items/{id}','GET',2700,200,NULL,0,5,'','console','invoke');
INSERT INTO "invocations" VALUES(18,'fission-26563b527e5296bf','first','2026-12-30 08:25:03.820000','http','/shared-0.1.0-sqlite','GET',1261,200,NULL,0,5,'','console','invoke');
INSERT INTO "invocations" VALUES(19,'fission-ab913de6126e53cd','greet','2026-12-30 08:25:05.246000','console','','POST',27,200,0,5,10,'','console','invoke');
INSERT INTO "invocations" VALUES(20,'fission-ab913de6126e53cd','project','2026-12-30 08:25:05.386000','event','','POST',47,200,NULL,3,5,'','console','invoke');
INSERT INTO "invocations" VALUES(21,'fission-ab913de6126e53cd','greet','2026-12-30 08:25:06.302000','cron','','POST',23,200,NULL,0,0,'','router','invoke');
INSERT INTO "invocations" VALUES(22,'fission-ab913de6126e53cd','greet','2026-12-30 08:25:07.577000','cron','','POST',11,200,NULL,0,0,'','router','invoke');
INSERT INTO "invocations" VALUES(23,'fission-ab913de6126e53cd','greet','2026-12-30 08:25:08.150000','cron','','POST',25,200,NULL,0,0,'','router','invoke');
INSERT INTO "invocations" VALUES(24,'fission-ab913de6126e53cd','greet','2026-12-30 08:25:09.467000','cron','','POST',9,200,NULL,0,0,'','router','invoke');
CREATE TABLE token_spending (
	namespace TEXT NOT NULL, 
	day DATE NOT NULL, 
	tokens BIGINT NOT NULL, 
	PRIMARY KEY (namespace, day)
);
INSERT INTO "token_spending" VALUES('fission-ab913de6126e53cd','2026-12-30',1234);
CREATE TABLE written_batches (
	id TEXT NOT NULL, 
	written_at DATETIME NOT NULL, 
	PRIMARY KEY (id)
);
INSERT INTO "written_batches" VALUES('00cf2e81dd8041738dff31d7d224e819','2026-12-30 08:24:10.139795');
INSERT INTO "written_batches" VALUES('0ed94996e4424e5ca3cc3ed9e19dd086','2026-12-30 08:24:10.177483');
INSERT INTO "written_batches" VALUES('81d32123833847d3aa3d05bc0a386a54','2026-12-30 08:24:13.215303');
INSERT INTO "written_batches" VALUES('0640f396553240ec99961803dbae3bc3','2026-12-30 08:24:13.248694');
INSERT INTO "written_batches" VALUES('28baed7206dd4dce8b11752740d62c7f','2026-12-30 08:24:14.284591');
INSERT INTO "written_batches" VALUES('26985ec6c6aa4ed1a2b0f399e7b5d287','2026-12-30 08:24:14.491211');
INSERT INTO "written_batches" VALUES('30d2d32628cb48c880e6374fd4f9b7d2','2026-12-30 08:24:15.277220');
INSERT INTO "written_batches" VALUES('cecac13d0696418684000e655044779c','2026-12-30 08:24:15.319186');
INSERT INTO "written_batches" VALUES('5fedc737ba9a49c49b97766ac7c78a41','2026-12-30 08:24:16.051620');
INSERT INTO "written_batches" VALUES('425c32452f574c36ad093ca53ae64c86','2026-12-30 08:24:16.147109');
INSERT INTO "written_batches" VALUES('1a9da255a9e6455d81c6539ae05656d7','2026-12-30 08:24:16.964033');
INSERT INTO "written_batches" VALUES('4ed8c386890b435bb3748a6be33a6f82','2026-12-30 08:24:17.079490');
INSERT INTO "written_batches" VALUES('dadebe1be86a413eaf8131b9c925b37d','2026-12-30 08:24:17.250099');
INSERT INTO "written_batches" VALUES('76d7be4dffae4939a7fbda7234fd834b','2026-12-30 08:24:17.379327');
INSERT INTO "written_batches" VALUES('1e73eafe1fa24886af71cc61a1571eaa','2026-12-30 08:24:17.667932');
INSERT INTO "written_batches" VALUES('12dd04c72cf545c0b4896a5ac4f3ce42','2026-12-30 08:24:17.778673');
INSERT INTO "written_batches" VALUES('475e92e247ba45aa8dd80a6436e08de4','2026-12-30 08:24:18.840356');
INSERT INTO "written_batches" VALUES('0b1c5d05dd5a4eedad669f03b3e41b24','2026-12-30 08:24:18.973147');
INSERT INTO "written_batches" VALUES('e9b2e94af09349498bd8a9205fdfcd6b','2026-12-30 08:24:19.483663');
INSERT INTO "written_batches" VALUES('d4252d7bfd09493caf4d6d896fcf0849','2026-12-30 08:24:19.624959');
INSERT INTO "written_batches" VALUES('cd1440ea982147f7bc3aa8de4da510e0','2026-12-30 08:24:33.768926');
INSERT INTO "written_batches" VALUES('79bf8ffdf62f43a7901d251ebba29154','2026-12-30 08:24:33.871786');
INSERT INTO "written_batches" VALUES('99de7c88250f461299638b03aaa9c987','2026-12-30 08:24:34.591953');
INSERT INTO "written_batches" VALUES('67caeeca06374f1d81942e53b611d06a','2026-12-30 08:24:34.660117');
INSERT INTO "written_batches" VALUES('9324000d789c4ca58cf7d201db6af055','2026-12-30 08:24:35.697648');
INSERT INTO "written_batches" VALUES('90cd31bc26bf49429520d2cbc4cb9671','2026-12-30 08:24:35.909762');
INSERT INTO "written_batches" VALUES('195c49fbebfa45769df779d950bffd3b','2026-12-30 08:24:37.184623');
INSERT INTO "written_batches" VALUES('d13352651b5540d489996769ea095c32','2026-12-30 08:24:37.503840');
INSERT INTO "written_batches" VALUES('a5c9fb0bd5e749eaac3aef3c2c7822c0','2026-12-30 08:24:37.817052');
INSERT INTO "written_batches" VALUES('82acf349ff5145919d27a6d11f2b761f','2026-12-30 08:24:38.356585');
INSERT INTO "written_batches" VALUES('f6ef35235e9d47178ac14eb27fd64268','2026-12-30 08:24:57.727592');
INSERT INTO "written_batches" VALUES('ffc6d5bf78354188b903a03123e5a69b','2026-12-30 08:24:59.499101');
INSERT INTO "written_batches" VALUES('525ae7621ff947ec8bb00151b3c3dc84','2026-12-30 08:25:01.052543');
INSERT INTO "written_batches" VALUES('d5fdbd3cc2fb49bc90c3a734c45f167c','2026-12-30 08:25:03.828974');
INSERT INTO "written_batches" VALUES('b59e3af90bd743059bd183e74b10a158','2026-12-30 08:25:05.115070');
INSERT INTO "written_batches" VALUES('81041a80807845028718340468477a5d','2026-12-30 08:25:05.440330');
INSERT INTO "written_batches" VALUES('8b5ba2416170494781299901bc25736f','2026-12-30 08:25:05.789000');
INSERT INTO "written_batches" VALUES('cabd3ac4a5ed4d238640516140d580f6','2026-12-30 08:25:05.935248');
INSERT INTO "written_batches" VALUES('ecf49d36666c40559cfcd37093d47778','2026-12-30 08:25:09.319424');
CREATE INDEX console_invocations_by_tenant ON invocations (namespace, started_at);
CREATE INDEX console_invocations_by_time ON invocations (started_at);
CREATE INDEX audit_log_by_tenant ON audit_log (namespace, id);
CREATE TRIGGER audit_log_no_update BEFORE update ON audit_log BEGIN SELECT RAISE(ABORT, 'audit_log is append-only'); END;
CREATE TRIGGER audit_log_no_delete BEFORE delete ON audit_log BEGIN SELECT RAISE(ABORT, 'audit_log is append-only'); END;
COMMIT;
