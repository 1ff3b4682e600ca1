<!-- Tests point HADOOP_CONF_DIR here, so that this host's own cluster stays out of them. -->
<configuration/>
