<!-- For HDFS and its clients alike. scripts/servers/start fills in the directory. -->
<configuration>
  <property><name>hadoop.security.authentication</name><value>kerberos</value></property>
  <property><name>hadoop.rpc.protection</name><value>privacy</value></property>
  <property><name>dfs.data.transfer.protection</name><value>privacy</value></property>
  <property><name>dfs.encrypt.data.transfer.cipher.suites</name><value>AES/CTR/NoPadding</value></property>
  <property><name>dfs.block.access.token.enable</name><value>true</value></property>
  <property><name>dfs.http.policy</name><value>HTTPS_ONLY</value></property>
  <property><name>dfs.namenode.kerberos.principal</name><value>nn/localhost@BERGFS.TEST</value></property>
  <property><name>dfs.datanode.kerberos.principal</name><value>nn/localhost@BERGFS.TEST</value></property>
  <property><name>dfs.namenode.keytab.file</name><value>@DIR@/keytab</value></property>
  <property><name>dfs.datanode.keytab.file</name><value>@DIR@/keytab</value></property>
</configuration>
